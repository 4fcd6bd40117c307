"""Runs jobs on killable workers, under limits."""
