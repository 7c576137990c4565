"""Matches videos with the entries of banks: each upload as it comes, and earlier ones when an entry does."""
