"""Simulated recordings with planted effects."""
