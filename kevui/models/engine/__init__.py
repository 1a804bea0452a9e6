"""kevui's own forward pass for ModernBERT with a marker head, as Laya and Decision 1.0 have it.

It is faster than the libraries' own because it never pads on a CPU, keeps weights in the layout that the matrix
kernels want, skips what a sliding window hides, and computes the last layer at the markers only. Importing it
imports torch.
"""
