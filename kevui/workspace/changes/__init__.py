"""Changing a dataset: actions, undo and saving."""
