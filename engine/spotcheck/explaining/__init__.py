"""What a fitted pipeline makes of each of the user's columns, in a worker or from a saved model."""
