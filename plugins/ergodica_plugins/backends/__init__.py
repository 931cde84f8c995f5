"""Where to compute."""

import ergodica as eg
from ergodica_plugins.backends.cpu.backend import NumpyBackend

__all__ = ["NumpyBackend"]


@eg.hookimpl
def ergodica_backends() -> dict[str, type[eg.Backend]]:
    return {"numpy": NumpyBackend}
