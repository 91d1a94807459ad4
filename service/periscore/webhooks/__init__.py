"""Signed webhooks, sent from an outbox."""
