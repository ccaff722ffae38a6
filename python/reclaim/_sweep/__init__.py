"""Sweeps: trials one after another, each in a process of its own, or on an executor."""
