"""Taking a study's networks apart, and the imaging check."""
