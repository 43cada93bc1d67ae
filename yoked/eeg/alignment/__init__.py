"""Pairing trials with triggers."""
