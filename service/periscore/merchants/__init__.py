"""Merchants: their names, standing and holds."""
