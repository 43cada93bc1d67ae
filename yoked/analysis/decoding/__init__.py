"""Reading a moving stimulus's position from the activity of a population."""
