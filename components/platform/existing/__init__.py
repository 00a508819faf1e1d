"""A cluster that something else manages: looked up, never imported or changed."""
