"""Who sends a request. An app has one `Auth`, which every request passes."""
