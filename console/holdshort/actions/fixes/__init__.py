"""The fixes that the console offers on a row."""
