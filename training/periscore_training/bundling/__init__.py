"""From a trained detector to a calibrated, checked bundle."""
