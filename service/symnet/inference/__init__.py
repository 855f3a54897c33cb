"""Applying a model: to many sets, to the windows of a recording, and to a live stream."""
