"""The problem that every method starts from, the table of methods, and the methods."""
