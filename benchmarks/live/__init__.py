"""The ledger beside plain SQL."""
