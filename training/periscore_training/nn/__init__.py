"""Building blocks of the neural networks."""
