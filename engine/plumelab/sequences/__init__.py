"""Sequences from a fixed sensor. docs/sequences.md has the reasoning."""
