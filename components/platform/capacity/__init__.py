"""Whether what the stack runs fits the nodes that it may use."""
