"""The rate network's compiled kernel."""
