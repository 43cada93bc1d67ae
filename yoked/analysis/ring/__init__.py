"""Decoding a moving stimulus from a population's activity."""
