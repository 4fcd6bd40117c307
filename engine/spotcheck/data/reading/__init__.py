"""The steps from bytes to typed columns. `spotcheck.data.read` is the way in."""
