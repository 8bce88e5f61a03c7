"""Observe: read the host and return frozen dataclasses. Nothing here judges, and nothing here changes it."""
