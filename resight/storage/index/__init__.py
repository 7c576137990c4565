"""The Qdrant collections. They can be rebuilt from the catalog, which has the last word on every hit."""
