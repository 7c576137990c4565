"""Search by example: local features, randomized visual phrases and Max-Path."""
