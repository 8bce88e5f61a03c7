"""Failures that a user can act on. Front ends show their text, never a traceback."""


class Refused(Exception):
    """Blocked, failed or not found."""

    exit_code = 1


class BadUsage(Refused):
    """The command line or the config is wrong."""

    exit_code = 2
