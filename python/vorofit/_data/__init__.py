"""All that turns a user's X, y and weights, in memory or on Dask, into what the core reads."""
