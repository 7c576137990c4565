"""Compares two aligned pictures region by region, to tell a copy from one that only shares a part."""
