"""Planck's law, the atmosphere, band responses, plume embedding and simulated scenes."""
