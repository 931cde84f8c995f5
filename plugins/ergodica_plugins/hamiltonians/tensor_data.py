"""A user's own tensor."""

import copy
import os
from pathlib import Path
from tokenize import TokenError
from typing import Any

import attrs
import numpy as np

import ergodica as eg
from ergodica_plugins.hamiltonians.tensor_models import TensorModel


@attrs.frozen(eq=False)
class Tensor(TensorModel):
    """Your own tensor, at any scale. It is symmetrised, which leaves H the same."""

    data: Any = eg.parameter("An array with equal sides, or the path of a .npy file.")

    def __attrs_post_init__(self) -> None:
        if isinstance(self.data, str | os.PathLike):
            path = Path(self.data).expanduser()
            self.hold(eg.SymmetricTensor.from_dense(_mapped(path), str(path.resolve())))
        else:
            self.hold(eg.SymmetricTensor.from_dense(self.data))

    def settings(self) -> dict[str, Any]:
        return {"data": self.tensor.settings()}

    def bind(self, backend: eg.Backend) -> "Tensor":
        bound = copy.copy(self)  # The dense data stays where it is.
        bound.hold(self.tensor.bind(backend))
        return bound


def _mapped(path: Path) -> eg.Array:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise eg.DataError(f"Cannot read {path}. {error.strerror}.") from None
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise eg.DataError(f"{path} is not a whole .npy file of numbers: {error}.") from None
