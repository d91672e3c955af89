"""How well a mixture explains a spectrum."""
