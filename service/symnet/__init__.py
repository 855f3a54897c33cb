"""Classify sets of images, recordings and covariance matrices from a few examples."""

from typing import TYPE_CHECKING, Any

from symnet.errors import SymNetError

if TYPE_CHECKING:
    from symnet.training.estimator import SymNetClassifier, load

__all__ = ["SymNetClassifier", "SymNetError", "load"]

# glibc returns freed memory to the kernel, so that every set would fault its arrays in again, which
# takes a third of a classification. It retains twice the largest block that it has freed, up to
# 64 MiB. This block is never touched, and other allocators ignore it.
bytes(31 * 2**20)


def __getattr__(name: str) -> Any:
    # Lazy, because the server and the commands have no use for scikit-learn.
    if name not in __all__:
        raise AttributeError(f"module 'symnet' has no attribute {name!r}")
    from symnet.training import estimator

    return getattr(estimator, name)
