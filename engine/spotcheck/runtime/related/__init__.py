"""Features from related tables, computed in the same way for training and for new rows."""
