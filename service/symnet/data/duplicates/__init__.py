"""Finding sets that copy or overlap each other, and the folds that keep them together."""
