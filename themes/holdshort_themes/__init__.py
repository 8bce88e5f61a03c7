"""Themes as data files, and the console's stylesheet."""
