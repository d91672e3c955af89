"""The table of methods, and the methods."""
