"""Writing pending changes into a split file."""
