"""Rules, and the log of changes."""
