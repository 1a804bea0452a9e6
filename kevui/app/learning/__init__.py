"""The probe that learns as people label, in a running app. Only what runs in its worker imports NumPy and SciPy."""
