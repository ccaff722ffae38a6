"""Saving a namespace to disk, and restoring it. docs/checkpoints.md has the format."""
