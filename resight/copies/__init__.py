"""Finds the stored videos that an upload copies, and keeps them in groups."""
