"""Finds, records and lists the matches between the objects of different videos."""
