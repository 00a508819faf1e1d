"""What AWS offered when the tables were made. `make catalogue` renews them."""
