"""A study's networks: their settings, training, circuit and field potential."""
