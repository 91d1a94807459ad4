"""The detectors, each a function from raw values to an uncalibrated score."""
