"""Results as a notebook shows them, and as pandas and xarray objects."""
