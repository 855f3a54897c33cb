"""Descriptors of frames."""
