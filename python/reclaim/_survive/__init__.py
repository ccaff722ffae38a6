"""Making out-of-memory an ordinary error."""
