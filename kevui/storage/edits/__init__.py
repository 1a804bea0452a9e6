"""Edits: how they change rows, and how the journal's entries follow them."""
