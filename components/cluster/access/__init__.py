"""Access entries, grants and RBAC."""
