"""The excitatory/inhibitory rate network."""
