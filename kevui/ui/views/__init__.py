"""Datasets, cases and models as one viewer may see them."""
