"""The plainest integrator."""

import attrs

import ergodica as eg
from ergodica_plugins.integrators.step_control import ControlledStep, weights


@attrs.frozen
class Euler(ControlledStep):
    """An Euler–Maruyama step in the tangent space, then back to the sphere.

    First order, one gradient a step. Choose it to match a paper or a script that uses it.
    """

    def step(self, state: eg.State, beta: eg.Beta, index: int, context: eg.Context) -> eg.State:
        drift, spread = weights(state["step_size"], beta)
        x = state["position"]
        move = drift * state["gradient"] + spread * context.space.noise(index, context)
        return state | context.evaluate(context.space.project(x + context.space.tangent(x, move)))
