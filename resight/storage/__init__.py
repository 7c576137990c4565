"""The catalog, the index and the blobs."""
