"""Verifies that two videos share footage, and says which seconds and what was changed."""
