"""The steps that turn a file's bytes into typed columns. The entry point is `spotcheck.data.read`."""
