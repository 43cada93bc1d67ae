"""Removing a person who withdraws from a study, with every copy and trace of their data."""
