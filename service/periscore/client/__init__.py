"""Sending files to a running service."""
