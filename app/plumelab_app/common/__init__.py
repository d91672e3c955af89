"""What the command line and the window share. Nothing here may import Qt."""
