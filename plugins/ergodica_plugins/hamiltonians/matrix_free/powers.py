"""Tensor powers of a vector, in an orthonormal basis of the symmetric tensors.

The basis has an element for each sorted tuple of indices, in order of rank. So a power of a longer
vector begins with the same power of its first entries.
"""

import attrs
import numpy as np

import ergodica as eg


@attrs.frozen(eq=False)
class Power:
    """c ↦ c^⊗degree."""

    backend: eg.Backend
    places: list[eg.Array]
    """Each place of the sorted tuples."""
    weights: eg.Array

    @classmethod
    def of(cls, side: int, degree: int, backend: eg.Backend) -> "Power":
        places = list(eg.indices.tuples(side, degree))
        orderings = eg.indices.orderings(places, np.float64) if degree else np.ones(1)
        return cls(backend, list(map(backend.asarray, places)), backend.asarray(np.sqrt(orderings)))

    def __call__(self, vector: eg.Array) -> eg.Array:
        power = self.weights
        for place in self.places:
            power = power * self.backend.xp.take(vector, place)
        return power

    def repeats(self, index: int) -> eg.Array:
        """How often each tuple holds an index."""
        return sum(self.backend.xp.astype(p == index, self.weights.dtype) for p in self.places)


@attrs.frozen(eq=False)
class PowerGradient:
    """(w, c) ↦ the gradient in c of ⟨w, c^⊗degree⟩."""

    lower: Power
    ranks: eg.Array
    """Where each tuple of the lower power goes when it gains each index, flattened."""
    weights: eg.Array

    @classmethod
    def of(cls, side: int, degree: int, backend: eg.Backend) -> "PowerGradient":
        places, index = list(eg.indices.tuples(side, degree - 1)[..., None]), np.arange(side)[None]
        ranks = eg.indices.rank(eg.indices.insert(places, index))
        repeats = sum((place == index for place in places), np.ones(ranks.shape))
        tables = map(backend.asarray, [ranks.ravel(), np.sqrt(degree * repeats)])
        return cls(Power.of(side, degree - 1, backend), *tables)

    def __call__(self, tensor: eg.Array, vector: eg.Array) -> eg.Array:
        xp = self.lower.backend.xp
        unfolded = xp.reshape(xp.take(tensor, self.ranks), self.weights.shape)
        return self.lower(vector) @ (unfolded * self.weights)
