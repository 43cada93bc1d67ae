"""Writing a study as a BIDS data set."""
