"""Simulate, fit, replay and compare. Tasks and models come in as arguments."""
