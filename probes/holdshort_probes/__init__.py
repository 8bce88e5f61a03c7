"""Observe: read the host and return frozen structs. Nothing here judges, and nothing here changes it."""
