"""``tiny-rnn``: a small gated network fitted to choices, as a benchmark for theories."""
