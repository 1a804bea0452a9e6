"""Formats that kevui reads and corrects, and that no trainer takes as they are."""
