"""A study's recordings: attached, simulated, joined to their trials and measured."""
