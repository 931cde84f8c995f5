"""A stand-in for a GPU."""

from typing import Any

import array_api_strict
import attrs
import numpy as np

from ergodica.arrays import Array
from ergodica.interfaces.backend import Backend


@attrs.frozen
class StrictBackend(Backend):
    """array-api-strict's second device, which refuses any stray use of NumPy or a host array."""

    @property
    def xp(self) -> Any:
        return array_api_strict

    @property
    def place(self) -> Any:
        return self.xp.Device("device1")

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array.to_device(self.xp.Device("CPU_DEVICE")))
