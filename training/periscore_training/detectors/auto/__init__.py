"""The default model: masked trees, a small network and a novelty channel."""
