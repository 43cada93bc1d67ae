"""Decoding a column of the trial table from the EEG, at each time."""
