"""Recurrent networks, one file a family."""
