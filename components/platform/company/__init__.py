"""Company rules: tags, a permissions boundary and a mirror, for all that the platform creates."""
