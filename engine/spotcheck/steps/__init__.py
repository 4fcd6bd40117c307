"""What to fit, and in which order."""
