"""A study's lab sessions: who takes part, running them, and their progress."""
