"""Network twins: a trained network with a few parameters fitted to one person."""
