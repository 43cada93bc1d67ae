"""Pooling recordings, and testing across participants."""
