"""Lets descriptions learn from moderators' decisions and from pictures, and lets people undo that."""
