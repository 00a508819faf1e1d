"""Objects, pods, admission policies and the API server."""
