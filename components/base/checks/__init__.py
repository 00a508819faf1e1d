"""What a check of a change is given, and what it finds."""
