"""Runs the real Pulumi engine over stand-in providers."""
