"""Colours, icons and pictures as values, which state makes and widgets show."""
