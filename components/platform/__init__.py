"""The code that needs the whole stack file."""
