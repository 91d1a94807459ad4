"""Alerts: one open case a merchant, its verdicts and its history."""
