"""A team's Application Load Balancer, with its certificate and its DNS records."""
