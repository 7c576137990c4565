"""Finds banked pictures anywhere in a frame, by their local features."""
