"""Benchmarks. Each is a module to run with `python -m`; docs/benchmarks.md has their results."""
