"""Fitting a population of participants at once, with nutpie."""
