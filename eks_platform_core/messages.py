"""What the command and the program tell each other."""

STATE_UNKNOWN = "EKS_PLATFORM_STATE_UNKNOWN"
"""The environment variable that the offline preview sets when it cannot know whether a stack is deployed."""
