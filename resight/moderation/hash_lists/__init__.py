"""Imports and exports lists of hashes. signals/listed_hashes.py matches them."""
