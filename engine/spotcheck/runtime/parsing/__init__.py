"""Converting the cells of a table to numbers, dates and labels."""
