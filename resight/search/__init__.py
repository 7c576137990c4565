"""Searches the stored videos for the thing in an example picture."""
