"""How AWS, Kubernetes and the charts read what the rules judge."""
