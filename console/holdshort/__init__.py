"""A terminal console for hosts where AI agents work unattended."""

__version__ = "0.1.0"
