"""What Holdshort remembers, in one SQLite database."""
