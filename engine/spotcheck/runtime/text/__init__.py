"""Free text, names and codes as features."""
