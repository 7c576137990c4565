"""Notices a damaged blob or a lost index, confines the harm, and repairs what can be repaired."""
