"""Presents any task to a person."""
