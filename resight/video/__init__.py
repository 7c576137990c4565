"""Decoding, shots and keyframes."""
