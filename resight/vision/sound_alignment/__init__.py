"""Finds one sound in another by their peaks, whatever has changed its speed or pitch."""
