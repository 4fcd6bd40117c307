"""Planning a run: auditing the table, choosing the task and metric, and making the splits."""
