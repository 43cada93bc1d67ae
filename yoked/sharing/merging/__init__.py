"""Joining another computer's copy of a study."""
