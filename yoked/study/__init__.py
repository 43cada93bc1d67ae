"""A study: a folder of open files, and the commands that act on it."""
