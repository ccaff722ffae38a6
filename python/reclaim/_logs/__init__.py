"""Logs: writing rows, reading and plotting them, and the record of experiments."""
