"""Files that hold columns, and not rows of JSON."""
