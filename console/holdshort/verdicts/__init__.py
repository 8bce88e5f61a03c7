"""Judge: pure functions from observations, records and a clock to rows and findings."""
