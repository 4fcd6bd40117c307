"""The learning tasks, which define what a model predicts and how that is scored."""
