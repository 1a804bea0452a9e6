"""Work in another process, with progress, cancelling and errors."""
