"""Merchants caught and money stopped, on real scam accounts and on simulated merchants."""
