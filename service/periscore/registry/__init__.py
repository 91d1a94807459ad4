"""The model registry and its rollouts."""
