"""Jobs on a Dask cluster: pool and dispatcher in the runner, relay and outpost on each worker."""
