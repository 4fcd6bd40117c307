"""The steps of a run, which decide what to fit and in which order."""
