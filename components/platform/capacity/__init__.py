"""Checks that the stack's pods fit its nodes."""
