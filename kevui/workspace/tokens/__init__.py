"""Cases as a layout's tokens."""
