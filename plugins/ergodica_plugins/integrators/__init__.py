"""Rules that move the chains."""

import ergodica as eg
from ergodica_plugins.integrators.ascent import Ascent
from ergodica_plugins.integrators.euler import Euler
from ergodica_plugins.integrators.langevin import Langevin
from ergodica_plugins.integrators.sgd import SGD
from ergodica_plugins.integrators.step_control import ControlledStep

__all__ = ["SGD", "Ascent", "ControlledStep", "Euler", "Langevin"]


@eg.hookimpl
def ergodica_integrators() -> dict[str, type[eg.Integrator]]:
    return {"ascent": Ascent, "euler": Euler, "langevin": Langevin, "sgd": SGD}
