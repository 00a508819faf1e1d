"""EKS add-ons and Cluster Autoscaler."""
