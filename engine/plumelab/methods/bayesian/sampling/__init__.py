"""Markov chains over which chemical is in which pixel, for any evidence and any prior."""
