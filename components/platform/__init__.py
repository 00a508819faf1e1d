"""All that sees the whole stack file."""
