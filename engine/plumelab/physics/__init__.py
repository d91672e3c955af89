"""Planck's law, modelled air and gases, band responses and Beer's law."""
