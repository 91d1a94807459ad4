"""The ledger of transactions."""
