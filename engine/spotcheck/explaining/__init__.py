"""Explanations of a fitted pipeline in terms of the user's columns, in a worker or from a saved model."""
