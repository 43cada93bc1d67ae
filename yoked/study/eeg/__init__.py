"""A study's recordings: storing them, and finding each session's."""
