"""The process that does a run's work, apart from its viewers."""
