"""Commands for lab sessions."""
