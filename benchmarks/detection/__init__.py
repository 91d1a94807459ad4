"""Periscore and its peers on the same splits of public data."""
