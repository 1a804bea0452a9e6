"""A table in a running app, whose columns and questions can be chosen while it is open."""
