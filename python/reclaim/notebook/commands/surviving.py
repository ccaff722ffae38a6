"""The command that sets the guard."""
