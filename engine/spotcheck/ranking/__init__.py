"""A run becomes a Leaderboard: ranks, ties and the expected score."""
