"""Presenting a session to a person."""
