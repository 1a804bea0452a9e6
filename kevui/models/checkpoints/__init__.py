"""A file for each kind of checkpoint. `checkpoint.py` tells which kind a folder holds."""
