"""Tensor PCA whose disorder is drawn only where a run looks."""
