"""Sharing out the videos of a run among Dask workers, each of which runs the same Pipeline."""
