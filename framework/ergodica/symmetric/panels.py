"""The gradient of a packed tensor's polynomial, for any array library."""

from __future__ import annotations

import abc
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ergodica.arrays import Array
from ergodica.symmetric import indices
from ergodica.symmetric.staircase import Staircase

if TYPE_CHECKING:
    from ergodica.interfaces.backend import Backend

_WORKSPACE = 1 << 27  # Numbers in one table of monomials. More chains than fit go in turns.


class Contraction(abc.ABC):
    """A polynomial's coefficients in a staircase, and the gradient that reads them."""

    def __init__(self, backend: Backend, layout: Staircase) -> None:
        self.backend, self.layout = backend, layout

    @cached_property
    def values(self) -> Array:
        """The flat array of coefficients, which the tensor fills."""
        return self.backend.zeros(int(self.layout.offsets[-1]))

    @abc.abstractmethod
    def gradient(self, x: Array, factor: float) -> Array:
        """`factor` times the polynomial's gradient at each row of x."""


class PanelContraction(Contraction):
    """Two matrix products for each panel: against the tails' monomials, and the heads'."""

    def __init__(self, backend: Backend, n: int, order: int, panels: int = 24) -> None:
        heads = indices.count(n, order - order // 2)
        super().__init__(backend, Staircase(n, order, -(-heads // panels)))

    def gradient(self, x: Array, factor: float) -> Array:
        xp, chains = self.backend.xp, x.shape[0]
        turn = max(1, _WORKSPACE // (self.layout.rows * self.layout.head_degree))
        sites = [x[low : min(low + turn, chains), :].T for low in range(0, chains, turn)]
        return xp.concat([self._gradient(part).T for part in sites]) * factor

    def _gradient(self, sites: Array) -> Array:
        xp, layout, rows = self.backend.xp, self.layout, self.layout.panel_rows
        heads, tails = self._heads.at(sites), self._tails.at(sites)
        head_adjoints, tail_adjoints = xp.zeros_like(heads), xp.zeros_like(tails)
        for panel, width in enumerate(layout.widths.tolist()):
            offset, band = int(layout.offsets[panel]), slice(panel * rows, (panel + 1) * rows)
            entries = xp.reshape(self.values[offset : offset + rows * width], (rows, width))
            head_adjoints[band, :] = entries @ tails[:width, :]
            tail_adjoints[:width, :] += entries.T @ heads[band, :]
        return self._heads.pull(head_adjoints, sites) + self._tails.pull(tail_adjoints, sites)

    @cached_property
    def _heads(self) -> _Monomials:
        return _Monomials(self.backend, self.layout.heads, self.layout.n)

    @cached_property
    def _tails(self) -> _Monomials:
        return _Monomials(self.backend, self.layout.tails, self.layout.n)


class _Monomials:
    """All monomials of one degree, in a given order. Gathers alone carry adjoints back to x."""

    def __init__(self, backend: Backend, tuples: Array, n: int) -> None:
        self._xp, self._tuples = backend.xp, [backend.asarray(place) for place in tuples]
        lower = indices.tuples(n, len(tuples) - 1)
        self._lower = [backend.asarray(place) for place in lower]
        # For each site and each monomial of one degree less: their product's row, and its power.
        site = np.arange(n)[:, None]
        _, rows = np.unique(indices.rank(list(tuples)), return_index=True)
        self._rows = backend.asarray(rows[indices.rank(indices.insert(list(lower), site))].ravel())
        self._powers = backend.asarray(1.0 + (lower[:, None, :] == site).sum(axis=0)[..., None])

    def at(self, sites: Array) -> Array:
        """Their values, (monomials, chains), from the sites (n, chains)."""
        return self._product(self._tuples, sites)

    def pull(self, adjoints: Array, sites: Array) -> Array:
        """The chain rule: from derivatives by each monomial to derivatives by each site."""
        if not self._lower:
            return adjoints[: sites.shape[0], :]
        xp, (n, chains) = self._xp, sites.shape
        gathered = xp.reshape(xp.take(adjoints, self._rows, axis=0), (n, -1, chains))
        return xp.sum(gathered * self._powers * self._product(self._lower, sites), axis=1)

    def _product(self, places: list[Array], sites: Array) -> Array:
        product = self._xp.take(sites, places[0], axis=0)
        for place in places[1:]:
            product *= self._xp.take(sites, place, axis=0)
        return product
