"""The vocabulary that every other part of yoked shares."""
