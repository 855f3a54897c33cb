"""Descriptors of time series and of their covariance matrices."""
