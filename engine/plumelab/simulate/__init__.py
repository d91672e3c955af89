"""Simulated scenes, plumes embedded in cubes, and the files that describe them."""
