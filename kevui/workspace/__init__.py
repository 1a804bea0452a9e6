"""What a user can do: open, query, correct, save and predict."""
