"""The numbers behind each plot, computed from a run's stored predictions or from its table."""
