"""The response table in memory: scales, metadata, checks and simulation."""
