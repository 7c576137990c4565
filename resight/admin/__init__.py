"""What operators do: setup, tokens, the audit, backups, reindexing, retention and checks."""
