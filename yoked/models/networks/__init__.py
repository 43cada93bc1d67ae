"""Neural networks: one training loop, and a folder for each family."""
