"""SymNet's layers: mapping, rectifying, pooling and the log-map."""

from symnet.network.network import Network

__all__ = ["Network"]
