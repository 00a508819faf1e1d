"""The `cluster` section."""
