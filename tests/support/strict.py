"""A backend on array-api-strict's second device, which refuses any stray use of NumPy."""

import array_api_strict
import attrs
import numpy as np

import ergodica as eg


@attrs.frozen
class StrictBackend(eg.Backend):
    @property
    def xp(self):
        return array_api_strict

    @property
    def place(self):
        return array_api_strict.Device("device1")

    def to_numpy(self, array):
        return np.asarray(array.to_device(array_api_strict.Device("CPU_DEVICE")))
