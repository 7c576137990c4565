"""The Kafka runner: carries messages between the stages, and publishes the outbox."""
