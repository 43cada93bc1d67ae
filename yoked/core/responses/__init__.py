"""The kinds of response that a trial can ask for."""
