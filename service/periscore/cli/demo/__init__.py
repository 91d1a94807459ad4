"""The demo: a model of simulated merchants, and a simulated past for its dashboard."""
