"""Training: the options, the search, the fit, and the scikit-learn estimator."""
