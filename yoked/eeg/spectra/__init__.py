"""Spectra parted into an aperiodic slope and peaks, and each recording's alpha peak."""
