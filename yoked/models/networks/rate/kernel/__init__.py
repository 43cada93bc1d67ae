"""The rate network's compiled kernel, which is tuned for x86."""
