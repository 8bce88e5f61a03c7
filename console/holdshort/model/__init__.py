"""The values that cross the Host interface. Each survives a round trip through JSON."""
