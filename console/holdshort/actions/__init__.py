"""Park, review, execute and read back."""
