"""The usual names of a merchant table's columns that are not features."""

ID, TIME, LABEL, WEIGHT = "merchant_id", "date", "label", "sample_weight"
# `periscore export` gives this prefix to what the service concluded, which must not be learned.
RESERVED_PREFIX = "periscore_"
# 1 where a row is labelled fraud only because it lies in the days before a merchant was caught.
LISTED = RESERVED_PREFIX + "listed"
