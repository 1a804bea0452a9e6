"""Training on a dataset, and its runs. The trainers themselves are in `kevui.training`."""
