"""Jobs on a Dask cluster. The runner has a pool and a dispatcher; each machine, a relay and a worker."""
