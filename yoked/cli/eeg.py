"""Commands for EEG."""
