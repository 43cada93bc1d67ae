"""Numbers to arrays, with no window and no sound card."""
