"""Messages generated from protos/ by scripts/generate-protos."""
