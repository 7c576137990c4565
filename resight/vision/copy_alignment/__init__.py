"""Verifies that two videos share footage, and says which seconds and what was changed.

Start with `verification`, which decides what is a copy. `finder` runs it against everything in an index.
"""
