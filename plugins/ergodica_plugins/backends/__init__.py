"""Where to compute."""

import ergodica as eg
from ergodica_plugins.backends.cpu.backend import NumpyBackend
from ergodica_plugins.backends.cuda.backend import CupyBackend

__all__ = ["CupyBackend", "NumpyBackend"]


@eg.hookimpl
def ergodica_backends() -> dict[str, type[eg.Backend]]:
    return {"cupy": CupyBackend, "numpy": NumpyBackend}
