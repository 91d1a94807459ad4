"""Simulated merchants and their transactions, for demos, tests and benchmarks."""
