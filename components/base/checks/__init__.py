"""The inputs and results of the change guard's checks."""
