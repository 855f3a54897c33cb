"""Value types, labels, splits and metrics, and the operations on signals that need no file."""
