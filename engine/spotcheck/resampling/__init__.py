"""How the rows are split: into folds, a holdout, samples, and the inner folds of each fit."""
