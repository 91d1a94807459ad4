"""Alerts: one for each episode of a merchant, with its verdicts and its history."""
