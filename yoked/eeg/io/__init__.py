"""Reading recordings, their channels and their triggers."""
