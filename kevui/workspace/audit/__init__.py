"""What is wrong with a dataset, and how a model does on it."""
