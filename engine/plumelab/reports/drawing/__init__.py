"""Figures drawn with matplotlib, for files. Nothing else in the engine imports matplotlib."""
