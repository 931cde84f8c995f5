"""Reading single entries from a packed tensor."""

import math

import numpy as np

import ergodica as eg
from ergodica_plugins.backends.cpu.jit import helper, kernel
from ergodica_plugins.backends.cpu.vectors import pointer_to, prefer_wide_vectors

_CHUNK = 512  # Each loop below runs over this many tuples, in the first-level cache.


@helper
def _sort(tuples: eg.Array, count: int) -> None:
    for place in range(1, len(tuples)):
        for earlier in range(place):
            high, low = pointer_to(tuples[earlier]), pointer_to(tuples[place])
            for at in range(count):
                high[at], low[at] = max(high[at], low[at]), min(high[at], low[at])


@helper
def _add_ranks(total: eg.Array, tuples: eg.Array, first_ranks: eg.Array, count: int) -> None:
    sums = pointer_to(total)
    for place in range(len(tuples)):
        index, table = pointer_to(tuples[place]), pointer_to(first_ranks[len(tuples) - place - 1])
        for at in range(count):
            sums[at] += table[index[at]]


@kernel()
def look_up(
    values: eg.Array, row_starts: eg.Array, first_ranks: eg.Array, places: eg.Array, out: eg.Array
) -> None:
    """`first_ranks[d − 1]` is `indices.first_rank` at degree d, for d up to the heads' degree."""
    prefer_wide_vectors()
    order, head, real = len(places), len(first_ranks), out.dtype.type
    tuples, where = np.empty((order, _CHUNK), np.int32), np.empty(_CHUNK, np.int64)
    run, share = np.empty(_CHUNK, out.dtype), np.empty(_CHUNK, out.dtype)
    for low in range(0, len(out), _CHUNK):
        count = min(_CHUNK, len(out) - low)
        for place in range(order):
            source, target = pointer_to(places[place, low:]), pointer_to(tuples[place])
            for at in range(count):
                target[at] = source[at]
        _sort(tuples, count)

        where[:] = 0
        _add_ranks(where, tuples[:head], first_ranks, count)
        for at in range(count):
            where[at] = pointer_to(row_starts)[where[at]]
        _add_ranks(where, tuples[head:], first_ranks, count)

        run[:], share[:] = 1, 1 / math.gamma(order + 1)
        for place in range(1, order):
            previous, index = pointer_to(tuples[place - 1]), pointer_to(tuples[place])
            for at in range(count):
                run[at] = run[at] + real(1) if index[at] == previous[at] else real(1)
                share[at] *= run[at]
        for at in range(count):
            pointer_to(out)[low + at] = pointer_to(values)[where[at]] * share[at]
