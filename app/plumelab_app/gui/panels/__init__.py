"""Parts of the window. They meet only through the state."""
