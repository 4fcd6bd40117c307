"""The machine that spotcheck runs on: its limits, its temporary files, and how it was installed."""
