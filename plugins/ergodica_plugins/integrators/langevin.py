"""The default integrator."""

import attrs

import ergodica as eg
from ergodica_plugins.integrators.step_control import ControlledStep, weights


@attrs.frozen
class Langevin(ControlledStep):
    """Langevin dynamics along geodesics, with the noise average of Leimkuhler and Matthews.

    First order, one gradient a step. Its stationary law has a far smaller bias than `euler`'s, and
    almost none along a stiff direction, so choose it unless you need something else.
    """

    def init(self, position: eg.Array, beta: eg.Beta, context: eg.Context) -> eg.State:
        return super().init(position, beta, context) | {"noise": context.space.noise(0, context)}

    def step(self, state: eg.State, beta: eg.Beta, index: int, context: eg.Context) -> eg.State:
        drift, spread = weights(state["step_size"], beta)
        noise = context.space.noise(index + 1, context) if spread else state["noise"]
        x = context.backend.glide(
            state["position"],
            (drift, spread / 2, spread / 2),
            (state["gradient"], state["noise"], noise),
        )
        return {**state, **context.evaluate(x), "noise": noise}
