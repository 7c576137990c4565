"""Tells which tracklets and which videos show the same object."""
