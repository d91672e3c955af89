"""Many runs at once: detection-limit sweeps and batches of cubes, locally or on a cluster."""
