"""The networks: pinned revisions, compiling and running."""
