"""A project: a cube, what the analyst has done to it, and the runs made on it."""
