"""People's existing trial tables, as they really come, into a study."""
