"""Recognises what keyframes show: which of them to look at, and how to score a description."""
