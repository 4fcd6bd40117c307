"""Jobs on a Dask cluster: pool and dispatcher in the runner, relay and remote worker on each worker."""
