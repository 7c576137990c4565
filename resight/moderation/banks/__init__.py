"""Banks, their entries, and the jobs that a change to either leaves."""
