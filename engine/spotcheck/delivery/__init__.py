"""Export and predict."""
