"""The use of a chosen model: predicting new tables, evaluating it on them, and exporting it."""
