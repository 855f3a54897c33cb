"""Embeddings to scores: kernels, the Nyström map, KDA, NYSKSR and calibration."""
