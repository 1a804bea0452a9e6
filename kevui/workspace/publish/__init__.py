"""Handing a dataset on: as other files, to the Hub, or as a Space."""
