"""Checking, running and following a study's lab sessions."""
