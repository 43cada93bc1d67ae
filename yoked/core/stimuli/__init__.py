"""What an event can show or play. Each kind checks, measures and draws itself."""
