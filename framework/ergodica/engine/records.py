"""The draws of a run, gathered on the host."""

from collections.abc import Mapping

import attrs
import numpy as np

from ergodica.arrays import Array


@attrs.define
class Records:
    """Each variable's values so far, in pieces whose first axis is the draw."""

    count: int = 0
    _pieces: dict[str, list[tuple[int, Array]]] = attrs.Factory(dict)

    def append(self, count: int, values: Mapping[str, Array]) -> None:
        for name, piece in values.items():
            self._pieces.setdefault(name, []).append((self.count, piece))
        self.count += count

    def joined(self) -> dict[str, Array]:
        """Whole variables. Draws in stages that a statistic does not cover hold NaN."""
        whole = {}
        for name, pieces in self._pieces.items():
            if sum(len(piece) for _, piece in pieces) == self.count:
                whole[name] = np.concatenate([piece for _, piece in pieces])
                continue
            sample = pieces[0][1]
            dtype = np.result_type(sample.dtype, np.float32)
            whole[name] = np.full((self.count, *sample.shape[1:]), np.nan, dtype)
            for first, piece in pieces:
                whole[name][first : first + len(piece)] = piece
        return whole
