"""Turns an upload's URI into a local file, if it lies under the configured roots."""
