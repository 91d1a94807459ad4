"""Merchants and their holds."""
