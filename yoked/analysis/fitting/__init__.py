"""Fitting observers to people's responses."""
