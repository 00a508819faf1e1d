"""Accounts, IAM and look-ups."""
