"""The ledger of transactions, and keeping each merchant's score current."""
