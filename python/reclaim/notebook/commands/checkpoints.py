"""Commands that save and restore the namespace."""
