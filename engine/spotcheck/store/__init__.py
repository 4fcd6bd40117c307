"""Reading and writing run files, which are SQLite databases."""
