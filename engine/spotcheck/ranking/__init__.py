"""A run becomes a Board: ranks, ties and the expected score."""
