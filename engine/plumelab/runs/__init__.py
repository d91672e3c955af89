"""Settings, the pipeline, workers and results."""
