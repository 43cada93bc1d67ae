"""Where jobs run: in local processes, on a Dask scheduler, or through Slurm."""
