"""ImAD: anomaly detection with an imputer trained alongside (Xiao and Fan, 2024)."""
