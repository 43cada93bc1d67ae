"""Commands for fitting, recovery and power."""
