"""The catalog of model families, preprocessing steps and presets, and the building of pipelines from it."""
