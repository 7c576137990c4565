"""A video's life: its requests and revisions, its file, and the transactions that finish or withdraw it."""
