"""What a save would change, and how two datasets differ."""
