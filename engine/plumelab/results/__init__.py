"""A finished run: its record, its score against the truth, and its file."""
