"""What raw content means: which files are a set, what an array is, which columns are channels."""
