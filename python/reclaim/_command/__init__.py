"""The commands that read files, which the executable hands to Python."""
