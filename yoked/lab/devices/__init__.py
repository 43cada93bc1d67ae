"""The screen, keyboard, sound card, trigger port and clock."""
