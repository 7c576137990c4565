"""Defines the networks in torch, and compiles them to checked OpenVINO ones."""
