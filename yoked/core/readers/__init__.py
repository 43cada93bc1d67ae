"""The kinds of file that users keep tables in, each read as rows of text."""
