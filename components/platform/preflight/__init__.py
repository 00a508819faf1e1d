"""Runs the checks that need AWS or the stack's state."""
