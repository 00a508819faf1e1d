"""Lays out a preview's plan, its violations and the program's messages."""
