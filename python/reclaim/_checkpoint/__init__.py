"""Saving a namespace to disk, and restoring it. docs/formats.md has the format."""
