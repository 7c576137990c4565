"""Decodes a video once, into shots, keyframes, frame hashes and a strip of thumbnails. Start with `scan`."""
