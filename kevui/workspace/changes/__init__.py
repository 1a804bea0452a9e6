"""A labeler's actions, and undoing and saving every kind of change."""
