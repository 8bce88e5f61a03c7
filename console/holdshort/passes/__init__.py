"""The prerequisite pass and its facts."""
