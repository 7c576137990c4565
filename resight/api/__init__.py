"""The gRPC server, a thin layer over the services."""
