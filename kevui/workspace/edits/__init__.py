"""Edits: changes to questions, to states, and to which rows a split has."""
