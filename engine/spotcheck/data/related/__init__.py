"""Related tables (--join): reading them, guessing their links and choosing their features."""
