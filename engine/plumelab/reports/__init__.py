"""Figures, tables, exports and reports."""
