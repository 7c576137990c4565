"""Finds the videos that show the identical object."""
