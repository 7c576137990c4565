"""Stores and publishes verdicts, and takes decisions. ../policy.py says what a verdict is."""
