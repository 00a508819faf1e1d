"""Managed node groups, and what fits on them."""
