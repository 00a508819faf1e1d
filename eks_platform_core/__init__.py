"""Facts that components/, policies/ and cli/ share. It imports only the standard library and PyYAML."""
