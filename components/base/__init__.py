"""What every system builds on. Nothing here knows a particular system."""
