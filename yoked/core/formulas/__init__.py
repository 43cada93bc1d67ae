"""Parameters that vary with the columns of a trial table."""
