"""The base classes of our components, and what applies to all their resources."""
