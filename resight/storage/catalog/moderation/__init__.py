"""Banks, their entries, the evidence that those find in videos, and the verdicts that follow."""
