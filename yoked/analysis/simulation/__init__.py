"""Models as participants, on their own trials or on a person's."""
