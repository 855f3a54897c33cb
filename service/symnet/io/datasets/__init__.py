"""Training data as entries, with their labels and groups."""
