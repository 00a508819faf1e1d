"""The namespaces of teams, with their limits and their accounts."""
