"""gRPC: a thin face on the operations."""
