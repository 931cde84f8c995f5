"""Where a symmetric tensor's entries come from.

A source gives coefficients: for a sorted tuple, the sum of the entries at all its orderings.
"""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import attrs
import numpy as np

from ergodica import memory
from ergodica.arrays import Array
from ergodica.errors import DataError
from ergodica.interfaces.backend import Backend
from ergodica.noise import Stream
from ergodica.symmetric import indices

BLOCK = 1 << 17
"""How many entries are worked on at once."""

MAX_ORDER = 12


class Source(Protocol):
    def coefficients(self, tuples: Sequence[Array], backend: Backend) -> Array:
        """The coefficients of sorted tuples, given as one broadcastable array for each place."""

    def settings(self) -> dict[str, Any]:
        """What a result records of it."""


@attrs.frozen(eq=False)
class Gaussian:
    """Symmetrised standard normal noise, plus rank-one terms weight · vector^⊗k."""

    stream: Stream
    spikes: tuple[tuple[float, Array], ...]

    def coefficients(self, tuples: Sequence[Array], backend: Backend) -> Array:
        xp = backend.xp
        noise = backend.normal_at(self.stream, indices.rank(tuples))
        orderings = indices.orderings(tuples, noise.dtype)
        total = xp.sqrt(orderings) * noise
        for weight, vector in self.spikes:
            term, sites = weight, backend.asarray(vector)
            for place in tuples:
                term = term * sites[place]
            total += orderings * term
        return total

    def settings(self) -> dict[str, Any]:
        return {"seed": self.stream.seed, "purpose": self.stream.path, "spikes": self.spikes}


@attrs.frozen(eq=False)
class Listed:
    """Coefficients on the host, in order of rank."""

    values: Array
    path: str | None = None

    def coefficients(self, tuples: Sequence[Array], backend: Backend) -> Array:
        return backend.asarray(self.values[backend.to_numpy(indices.rank(tuples))])

    def settings(self) -> dict[str, Any]:
        return {"sha256": self._digest} | ({"path": self.path} if self.path else {})

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self.values).hexdigest()


def fold(dense: Array) -> Array:
    """The coefficients of a dense tensor, which is read once, in blocks and in memory order."""
    _vet(dense)
    n, order, backwards = dense.shape[0], dense.ndim, np.isfortran(dense)
    count = indices.count(n, order)
    memory.require_memory(8 * count, memory.free_on_host(), "This tensor", "Use a smaller one.")
    dense = dense.T if backwards else dense
    values, rows, last = np.zeros(count), dense.size // n, np.arange(n)
    for low in range(0, rows, step := -(-BLOCK // n)):
        heads = np.unravel_index(np.arange(low, min(low + step, rows)), dense.shape[1:])
        block = dense[heads].astype(np.float64)
        if not np.isfinite(block).all():
            row, column = np.argwhere(~np.isfinite(block))[0]
            place = [*(int(head[row]) for head in heads), int(column)][:: -1 if backwards else 1]
            raise DataError(f"The tensor holds {block[row, column]} at index {tuple(place)}.")
        tuples = indices.insert(indices.sort([head[:, None] for head in heads]), last)
        np.add.at(values, indices.rank(tuples).ravel(), block.ravel())
    return values


def _vet(dense: Array) -> None:
    if dense.dtype.kind not in "biuf":
        raise DataError(f"A tensor must hold real numbers, not {dense.dtype}.")
    if not 2 <= dense.ndim <= MAX_ORDER:
        raise DataError(f"A tensor must have 2 to {MAX_ORDER} axes, not {dense.ndim}.")
    if len(set(dense.shape)) > 1 or dense.shape[0] < 2:
        raise DataError(f"A tensor's sides must be equal and at least 2, not {dense.shape}.")
