"""How pixels share strength."""
