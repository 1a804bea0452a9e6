"""What only a running app has: open datasets, live models, lists, queues and sandboxes."""
