"""Turns torch networks into checked OpenVINO ones. The only code that imports torch to serve videos."""
