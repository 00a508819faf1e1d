"""The admission policies that keep a team in its namespace."""
