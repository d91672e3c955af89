"""Plumelab's two user interfaces: the window and the command line."""

INTERRUPTED = 130  # the exit status that shells give to Ctrl-C
