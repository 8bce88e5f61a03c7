"""The user's config, and where it and our state live."""
