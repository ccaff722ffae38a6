"""Helpers that need no experiment."""
