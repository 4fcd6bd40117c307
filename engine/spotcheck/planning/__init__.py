"""A Dataset and the user's choices become Findings and a Plan."""
