"""The decision engine: bind, cache, score, record. It knows no transport."""
