"""What administrators and operators do: tokens, the audit, backups, reindexing, retention and checks."""
