"""Ranking a run's models into a leaderboard, with ties and the expected score."""
