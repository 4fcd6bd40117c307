"""What a worker does: fit models on a split, and take from them what a job asks for."""
