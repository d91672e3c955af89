"""Many runs at once: batches and detection-limit sweeps."""
