"""Releases, the user's values, and the pods that values describe."""
