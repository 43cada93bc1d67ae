"""Recovery and power, worked out before there is any data."""
