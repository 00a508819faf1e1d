"""Renders Helm releases."""
