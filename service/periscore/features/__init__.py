"""From transactions to one row of features per merchant and day."""
