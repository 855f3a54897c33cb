"""Timelines and streams: `python -m benchmarks.timelines [accuracy] [speed] [streams]`."""
