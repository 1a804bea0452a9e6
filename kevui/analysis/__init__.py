"""Pure functions over cases, encodings and predictions."""
