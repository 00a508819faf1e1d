"""Reads the stack's config, and finds what Pulumi would drop or misread."""
