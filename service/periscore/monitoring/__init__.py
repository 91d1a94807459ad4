"""Whether the model can be trusted: outcomes, traffic, drift and recall."""
