"""What the report says of trained networks: learning, wiring and field potential."""
