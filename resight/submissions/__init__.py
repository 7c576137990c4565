"""Takes files and requests in, and hands them to the in-process runner or to Kafka."""
