"""Models against the EEG of the very trials that they faced."""
