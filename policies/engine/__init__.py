"""Runs the rules, and applies the exemptions."""
