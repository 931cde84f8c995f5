"""The top eigenvector of an operator that is too large to store, and costly to apply."""

from collections.abc import Callable

import ergodica as eg

_TOLERANCE = 1e-3  # Of the residual, relative to the eigenvalue.
_MOST_PASSES = 300
_MOST_BLOCKS = 6


def top_of_operator(apply: Callable[[eg.Array], eg.Array], block: eg.Array) -> eg.Array:
    """Restarted block Lanczos from the columns of `block`, for any array library.

    One pass over a tensor costs much the same for a block of vectors as for one.
    """
    xp, (size, width) = eg.array_namespace(block), block.shape
    if size <= _MOST_BLOCKS * width:
        whole = apply(xp.eye(size, dtype=block.dtype, device=block.device))
        return xp.linalg.eigh(whole)[1][:, -1]
    basis = xp.linalg.qr(block)[0]
    images = apply(basis)
    for _ in range(_MOST_PASSES):
        values, vectors = xp.linalg.eigh(basis.T @ images)
        if basis.shape[1] == _MOST_BLOCKS * width:
            kept = vectors[:, -2 * width :]
            basis, images, vectors = basis @ kept, images @ kept, kept.T @ kept
        ritz = basis @ vectors[:, -width:]
        residuals = images @ vectors[:, -width:] - ritz * values[-width:]
        if float(eg.row_norms(residuals[:, -1])) <= _TOLERANCE * abs(float(values[-1])):
            break
        for _ in range(2):  # Once is not enough where a residual nearly lies in the basis.
            residuals = xp.linalg.qr(residuals - basis @ (basis.T @ residuals))[0]
        basis = xp.concat([basis, residuals], axis=1)
        images = xp.concat([images, apply(residuals)], axis=1)
    return ritz[:, -1]
