"""One module a task: what a fit outputs and how it is scored."""
