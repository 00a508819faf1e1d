"""The smallest system, to be copied into components/."""
