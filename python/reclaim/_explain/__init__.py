"""Naming what holds memory. The walk and the graph are C; this folder turns them into words."""
