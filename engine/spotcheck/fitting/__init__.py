"""The work of a worker process: fitting models on a split, and computing a job's outputs from them."""
