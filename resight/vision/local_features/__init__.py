"""RootSIFT points and visual words, which instance search and copy alignment share."""
