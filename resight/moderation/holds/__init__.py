"""Holds, which keep a video's keyframes and verdict even after it is deleted."""
