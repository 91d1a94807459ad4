"""Periscore beside other model servers, on one graph and one core."""
