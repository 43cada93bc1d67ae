"""The plain rectified network."""
