"""Refuses changes that cannot be made to the stack as it is deployed."""
