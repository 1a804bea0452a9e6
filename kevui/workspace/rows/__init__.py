"""Splitting a dataset, adding to it, and purging the text that has left it."""
