"""The runner: the background process that does a run's work, separately from its viewers."""
