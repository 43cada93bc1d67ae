"""Users' own tasks and observers: finding them, checking them, and starters to edit."""
