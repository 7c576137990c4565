"""Algorithms that take arrays and return arrays. They know no store and no message."""
