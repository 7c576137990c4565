"""The four stages, each a function from one message to the next."""
