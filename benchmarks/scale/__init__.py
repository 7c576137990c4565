"""How lookups, matching, copy checks and search fare as the collection grows. See docs/benchmarks.md."""
