"""Freezing a plan, exporting to BIDS, and withdrawing a person."""
