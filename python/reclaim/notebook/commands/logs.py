"""Commands that show logs and experiments."""
