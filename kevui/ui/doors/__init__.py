"""Who is at the door. An app has one of these, and every request passes it."""
