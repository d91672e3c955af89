"""Plumelab's two user interfaces: the window and the command line."""
