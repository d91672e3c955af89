"""Usable data, plume-free statistics and whitening."""
