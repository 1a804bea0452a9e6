"""The user's files: where they are, their index, their journal, and writing gold back."""
