"""Finds the videos that show the identical object, and answers recommendation services."""
