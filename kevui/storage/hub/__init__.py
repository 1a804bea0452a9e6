"""Datasets, journals and Spaces on the Hugging Face Hub."""
