"""Models of how AWS, Kubernetes and the charts interpret resources."""
