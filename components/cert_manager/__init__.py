"""cert-manager, and the private certificates that it issues."""
