"""Fill: a model gives gold to as many decisions as a spot check can vouch for. `rounds.py` leads the way."""
