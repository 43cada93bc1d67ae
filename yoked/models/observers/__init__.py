"""Observers, one file a family."""
