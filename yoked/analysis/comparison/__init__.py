"""People beside their model twins."""
