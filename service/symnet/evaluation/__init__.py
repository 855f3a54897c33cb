"""Measuring methods on held-out sets, the report, and clustering."""
