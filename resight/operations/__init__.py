"""What a user can ask for, a file each. `Library` gathers them into the Python API."""
