"""Copies: which seconds of one video are which seconds of another. `check.find_copies` is the way in."""
