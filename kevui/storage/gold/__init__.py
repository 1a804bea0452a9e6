"""Which gold is in force: a file's, weighed against the journal."""
