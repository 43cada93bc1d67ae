"""A study as a BIDS data set, with no dates or names in it."""
