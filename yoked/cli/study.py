"""Commands for making, filling and analysing a study."""
