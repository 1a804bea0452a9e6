"""Reading split files: their names, their rows and their index."""
