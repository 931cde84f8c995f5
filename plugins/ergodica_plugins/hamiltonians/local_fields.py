"""A tensor's local fields on the hypercube, at O(N^(k−1)) for one site."""

import attrs
import numpy as np

import ergodica as eg


@attrs.frozen(eq=False)
class LocalFields:
    """For each site, the terms of ⟨Y, x^⊗k⟩ that change sign with it, divided by its spin.

    Since x² = 1, those are the terms with an odd power of that site. They form a matrix of single
    sites against the monomials of degree k − 2, so that a field is one matrix product.
    """

    table: eg.Array
    monomials: list[eg.Array]

    @classmethod
    def of(cls, tensor: eg.SymmetricTensor, factor: float, backend: eg.Backend) -> "LocalFields":
        n, order = tensor.n, tensor.order
        size = n * n * eg.indices.count(n, order - 2) * np.dtype(backend.dtype).itemsize
        eg.require_memory(size, backend.free_memory(), "The table of local fields", "Lower n.")
        heads, last = eg.indices.tuples(n, order - 2), np.arange(n)[:, None]
        table, bound = backend.zeros(n, n, heads.shape[1]), tensor.bind(backend)
        for site in range(n):
            # Each sorted tuple once: its last index may not pass the head's.
            others = [*heads[:, None, :], last]
            kept = sum(place == site for place in others) % 2 == 0
            kept = kept & (last <= (heads[-1] if order > 2 else n))
            counts = eg.indices.orderings(
                eg.indices.sort([*others, np.array([[site]])]), np.float64
            )
            table[site, ...] = bound.entries(*others, np.array(site)) * backend.asarray(
                factor * counts * kept
            )
        return cls(table, [backend.asarray(place) for place in heads])

    def at(self, x: eg.Array, site: int) -> eg.Array:
        xp, partial = eg.array_namespace(x), x @ self.table[site, ...]
        if len(self.monomials) == 1:  # The monomials are the sites themselves.
            return xp.vecdot(partial, x)
        for place in self.monomials:
            partial *= xp.take(x, place, axis=1)
        return xp.sum(partial, axis=1)
