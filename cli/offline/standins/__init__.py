"""Provider plugins that answer without a cloud."""
