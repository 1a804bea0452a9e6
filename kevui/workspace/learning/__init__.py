"""Labelling less: the probe that learns as people label, and filling. These modules import NumPy and SciPy."""
