"""Averaging a loss over the points (w + ρu)/√(1 + ρ²), with u a unit vector orthogonal to w.

Only one coordinate u₁ of u matters, so the average is a quadrature in one variable.
"""

import functools
import math

import numpy as np

import ergodica as eg
from ergodica_plugins.hamiltonians.single_index.piecewise import Piecewise, alongside

_NODES, _DEVIATIONS = 128, 7


@functools.lru_cache(maxsize=64)
def coordinate_rule(n: int, degree: int | None) -> tuple[eg.Array, eg.Array]:
    """Nodes and weights for u₁ on the sphere in n − 1 dimensions, exact up to `degree`."""
    if degree is None:  # Even steps in the angle meet a kink better than Gauss's wide ones.
        reach = min(math.pi / 2, _DEVIATIONS / math.sqrt(n - 3))
        angles = reach * np.arange(1 - _NODES, _NODES, 2) / _NODES
        weights = np.cos(angles) ** (n - 3)
        return np.sin(angles), weights / weights.sum()
    # Gauss–Jacobi by Golub and Welsch's eigenproblem, which no dimension overflows.
    j = np.arange(1.0, degree // 2 + 1)
    band = np.sqrt(j * (j + n - 4) / ((2 * j + n - 3) * (2 * j + n - 5)))
    nodes, vectors = np.linalg.eigh(np.diag(band, -1))
    return nodes, vectors[0] ** 2


def smoothed_slope(
    function: Piecewise, slope: Piecewise, n: int, radius: float, along: eg.Array, across: eg.Array
) -> eg.Array:
    """What multiplies z⊥ in the gradient of the smoothed function(⟨w, z⟩) on the sphere.

    `along` is ⟨w, z⟩ and `across` is |z⊥|, in float64.
    """
    if not radius:
        return slope(along)
    nodes, weights = (alongside(each, along) for each in coordinate_rule(n, function.degree))
    along, across, shrink = along[..., None], across[..., None], 1 / math.hypot(1, radius)
    slopes = slope(shrink * (along + radius * across * nodes))
    return shrink * ((slopes * (1 - radius * along / across * nodes)) @ weights)
