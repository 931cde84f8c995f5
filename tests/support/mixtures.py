"""Independent sources, mixed, and how well an analysis takes them apart."""

import numpy as np

LAWS = {
    "laplace": lambda rng, rows: rng.laplace(size=rows),
    "exponential": lambda rng, rows: rng.exponential(size=rows),
    "uniform": lambda rng, rows: rng.uniform(size=rows),
    "binary": lambda rng, rows: rng.choice([-1.0, 1.0], rows),
    "student": lambda rng, rows: rng.standard_t(7, rows),
}


def mixture(laws, rows, seed):
    """A table, and the matrix that mixed sources of unit variance into its columns."""
    rng = np.random.default_rng(seed)
    sources = np.stack([LAWS[law](rng, rows) for law in laws], axis=1)
    mixing = rng.standard_normal((len(laws), len(laws)))
    return sources / sources.std(axis=0) @ mixing.T, mixing


def amari(product):
    """Amari's index of unmixing @ mixing: 0 for a scaled permutation, and at most 1."""
    size, n = np.abs(product), len(product)
    leaks = sum((size.sum(axis) / size.max(axis) - 1).sum() for axis in (0, 1))
    return leaks / (2 * n * (n - 1))
