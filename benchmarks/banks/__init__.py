"""Banks: how right their verdicts are, and what they cost."""
