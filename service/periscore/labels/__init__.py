"""Truth that arrives apart from an alert: chargebacks and audits."""
