"""The feature cache: each merchant's latest value of each feature, with its own time."""
