"""The stack file's model, and the rules that span its sections."""
