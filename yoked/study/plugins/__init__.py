"""Users' own tasks, observers and networks: finding them, checking them, and starters to edit."""
