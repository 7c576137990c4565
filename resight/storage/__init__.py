"""How the catalog, the index and the blobs are kept. The rules about what they hold are with each feature."""
