"""A study's stored files: whose they are, which are out of place, and how they are replaced."""
