"""Qdrant Edge, in a process of its own, made to do what a server does: index itself while it answers."""
