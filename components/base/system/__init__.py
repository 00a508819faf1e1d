"""What a system's folder gives the platform."""
