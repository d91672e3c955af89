"""Running a method: the pipeline, two stages, explaining a region, and workers."""
