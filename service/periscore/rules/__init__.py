"""Rules: conditions on features that open an alert or hold payouts."""
