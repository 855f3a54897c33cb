"""The model registry, admission control and metrics, independent of the transport."""
