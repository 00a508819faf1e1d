"""The base of the settings models, and the field types that they share."""
