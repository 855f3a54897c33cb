"""Descriptors turn a set into a scatter matrix or a feature vector."""
