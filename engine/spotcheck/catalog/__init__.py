"""Families, parameters, views and presets; a recipe becomes an estimator."""
