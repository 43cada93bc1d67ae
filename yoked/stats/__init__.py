"""Statistics that know nothing of tasks: intervals, tests, permutations and clusters."""
