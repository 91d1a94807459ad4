"""Decisions: what was scored, and how it reaches the database whatever fails."""
