"""The fused contraction kernels: each stored entry is read once and used twice.

For each group of chains, a table holds the monomials of x (the tails first, then the lower
degrees, x itself and 1) and a second table their adjoints. A row's head is the product of two
monomials. One pass along a row sums entry × tail, which is the head's adjoint, and adds
entry × head to each tail's adjoint. The chain rule then carries the adjoints down to x.

With many chains, a vector holds one monomial of several chains. With few, it holds several
monomials of one chain.
"""

from typing import Any

import numpy as np

import ergodica as eg
from ergodica_plugins.backends.cpu import crew
from ergodica_plugins.backends.cpu.jit import helper, kernel
from ergodica_plugins.backends.cpu.vectors import (
    TILE_ROWS,
    VECTOR_BYTES,
    add,
    lanes_of,
    load,
    multiply,
    multiply_add,
    pointer_to,
    prefetch,
    shift,
    splat,
    store,
    tile_registers,
    total,
    zeros,
)

Pointer = Any

_COLUMNS = 10240 // VECTOR_BYTES  # Of both tables, this many vectors stay in the first-level cache.
_PANELS = 16  # This many panels, cut to those columns, stay in the second-level cache.


@helper
def _tile_across_chains(
    entries: Pointer,
    width: int,
    begin: int,
    end: int,
    heads: Pointer,
    f: Pointer,
    size: int,
    fetch: bool,
) -> None:
    """Some columns of a panel, for a vector of chains. The adjoints lie `size` after `f`."""
    lanes, g = lanes_of(f), shift(f, size)
    weights, sums = tile_registers(f), tile_registers(f)
    for row in range(TILE_ROWS):
        u, v = heads[2 * row] * lanes, heads[2 * row + 1] * lanes
        store(weights, row * lanes, multiply(load(f, u), load(f, v)))
        store(sums, row * lanes, zeros(f))
    for column in range(begin, end):
        tail, adjoint = load(f, column * lanes), load(g, column * lanes)
        for row in range(TILE_ROWS):
            entry = splat(entries[row * width + column])
            store(sums, row * lanes, multiply_add(entry, tail, load(sums, row * lanes)))
            adjoint = multiply_add(entry, load(weights, row * lanes), adjoint)
        store(g, column * lanes, adjoint)
        if fetch:
            prefetch(entries, TILE_ROWS * (_PANELS * width + column))
    shared = zeros(f)
    for row in range(TILE_ROWS):
        u, v, row_sum = heads[2 * row] * lanes, heads[2 * row + 1] * lanes, load(sums, row * lanes)
        store(g, u, multiply_add(row_sum, load(f, v), load(g, u)))
        shared = multiply_add(row_sum, load(f, u), shared)
        if row == TILE_ROWS - 1 or heads[2 * row + 3] != heads[2 * row + 1]:
            store(g, v, add(load(g, v), shared))
            shared = zeros(f)


@helper
def _tile_along_rows(entries: Pointer, width: int, heads: Pointer, f: Pointer, size: int) -> None:
    """A whole panel, for one chain."""
    lanes, g = lanes_of(f), shift(f, size)
    weights, sums = tile_registers(f), tile_registers(f)
    for row in range(TILE_ROWS):
        store(weights, row * lanes, splat(f[heads[2 * row]] * f[heads[2 * row + 1]]))
        store(sums, row * lanes, zeros(f))
    for column in range(0, width, lanes):
        tail, adjoint = load(f, column), load(g, column)
        for row in range(TILE_ROWS):
            entry = load(entries, row * width + column)
            store(sums, row * lanes, multiply_add(entry, tail, load(sums, row * lanes)))
            adjoint = multiply_add(entry, load(weights, row * lanes), adjoint)
        store(g, column, adjoint)
        ahead = TILE_ROWS * (width + column) + 512  # In the next panel.
        for line in range(TILE_ROWS * VECTOR_BYTES // 64):
            prefetch(entries, ahead + line * (64 * lanes // VECTOR_BYTES))
    shared = f[0] - f[0]
    for row in range(TILE_ROWS):
        u, v, row_sum = heads[2 * row], heads[2 * row + 1], total(load(sums, row * lanes))
        g[u] += row_sum * f[v]
        shared += row_sum * f[u]
        if row == TILE_ROWS - 1 or heads[2 * row + 3] != v:
            g[v] += shared
            shared = f[0] - f[0]


@helper
def _expand(x: eg.Array, chain: int, lanes: int, factors: eg.Array, f: Pointer) -> None:
    """Fill the table of monomials for the `lanes` chains from `chain` on."""
    n, products = x.shape[1], factors.shape[0]
    for lane in range(lanes):
        source = pointer_to(x[min(chain + lane, x.shape[0] - 1)])
        for site in range(n):
            f[(products + site) * lanes + lane] = source[site]
        f[(products + n) * lanes + lane] = 1
    for product in range(products - 1, -1, -1):
        u, v = factors[product, 0] * lanes, factors[product, 1] * lanes
        for lane in range(lanes):
            f[product * lanes + lane] = f[u + lane] * f[v + lane]


@helper
def _collect(
    out: eg.Array, chain: int, lanes: int, factors: eg.Array, f: Pointer, g: Pointer, scale: float
) -> None:
    """Carry the adjoints down to x, and write them out."""
    products = factors.shape[0]
    for product in range(products):
        u, v = factors[product, 0] * lanes, factors[product, 1] * lanes
        for lane in range(lanes):
            g[u + lane] += g[product * lanes + lane] * f[v + lane]
            g[v + lane] += g[product * lanes + lane] * f[u + lane]
    for lane in range(min(lanes, out.shape[0] - chain)):
        target = pointer_to(out[chain + lane])
        for site in range(out.shape[1]):
            target[site] = scale * g[(products + site) * lanes + lane]


@helper
def _sweep_part(
    values: Pointer,
    panels: eg.Array,
    heads: Pointer,
    first: int,
    last: int,
    tables: Pointer,
    size: int,
    groups: int,
    across: bool,
) -> None:
    """Run panels `first` to `last` against every group's tables, in blocks that stay in cache."""
    if not across:
        for panel in range(first, last):
            entries, width = shift(values, panels[panel, 0]), panels[panel, 1]
            for group in range(groups):
                f = shift(tables, 2 * group * size)
                rows = shift(heads, 2 * TILE_ROWS * panel)
                _tile_along_rows(entries, width, rows, f, size)
        return
    for top in range(first, last, _PANELS):
        bottom = min(top + _PANELS, last)
        longest = panels[bottom - 1, 2]
        columns = -(-longest // -(-longest // _COLUMNS))
        for begin in range(0, longest, columns):
            for group in range(groups):
                f = shift(tables, 2 * group * size)
                for panel in range(top, bottom):
                    entries, width = shift(values, panels[panel, 0]), panels[panel, 1]
                    end = min(begin + columns, panels[panel, 2])
                    rows = shift(heads, 2 * TILE_ROWS * panel)
                    _tile_across_chains(entries, width, begin, end, rows, f, size, group == 0)


@kernel("contract")
def sweep(
    values: eg.Array, panels: eg.Array, heads: eg.Array, factors: eg.Array, tasks: eg.Array,
    x: eg.Array, scale: float, out: eg.Array, across: bool,
    board: eg.Array, bell: eg.Array, leads: bool,
) -> None:  # fmt: skip
    """Write `scale` times the gradient of each part of the polynomial into `out`."""
    vector = lanes_of(x)
    lanes = vector if across else 1
    size = -(-(factors.shape[0] + x.shape[1] + 1) * lanes // vector) * vector
    room = np.empty(2 * size * (tasks[0, 4] - tasks[0, 3]) + vector, x.dtype)  # The largest task.
    aligned = -np.intp(room.ctypes.data) % VECTOR_BYTES // x.itemsize
    task = crew.begin(board, bell, leads)
    while task < len(tasks):
        part, first, last, low, high = tasks[task]
        room[:] = 0
        tables, groups = pointer_to(room[aligned:]), high - low
        # Each branch gives its helper a constant count of lanes, so that the loops unroll.
        for group in range(low, high):
            f = shift(tables, 2 * (group - low) * size)
            if across:
                _expand(x, group * vector, vector, factors, f)
            else:
                _expand(x, group, 1, factors, f)
        entries, rows = pointer_to(values), pointer_to(heads)
        _sweep_part(entries, panels, rows, first, last, tables, size, groups, across)
        for group in range(low, high):
            f = shift(tables, 2 * (group - low) * size)
            if across:
                _collect(out[part], group * vector, vector, factors, f, shift(f, size), scale)
            else:
                _collect(out[part], group, 1, factors, f, shift(f, size), scale)
        task = crew.advance(board)
    crew.end(board, bell, leads, len(tasks))
