"""Models in a running app: loading them in a worker, and what they work on next."""
