"""Climbing to the nearest maximum."""

import math
from collections.abc import Sequence

import attrs

import ergodica as eg
from ergodica_plugins.integrators.step_control import ControlledStep


@attrs.frozen
class Ascent(ControlledStep):
    """Gradient ascent with momentum, which a chain drops whenever it points downhill.

    One gradient a step, and β is ignored. It reaches a flat maximum far sooner than the gradient
    flow, which is `langevin` at β = ∞.
    """

    law = None

    momentum: float = eg.parameter(
        "The part of a move that is repeated.", 0.9, at_least=0, at_most=1
    )

    def init(self, position: eg.Array, beta: eg.Beta, context: eg.Context) -> eg.State:
        return super().init(position, math.inf, context) | {"move": context.xp.zeros_like(position)}

    def step(self, state: eg.State, beta: eg.Beta, index: int, context: eg.Context) -> eg.State:
        xp, x, gradient = context.xp, state["position"], state["gradient"]
        move = context.space.tangent(x, state["move"])
        uphill = xp.astype(xp.vecdot(move, context.space.tangent(x, gradient)) > 0, x.dtype)
        factors = [state["step_size"], self.momentum * uphill[:, None]]
        ahead = context.backend.glide(x, factors, [gradient, move])
        return state | context.evaluate(ahead) | {"move": ahead - x}

    def revise(
        self, states: Sequence[eg.State], beta: eg.Beta, context: eg.Context
    ) -> tuple[eg.State, bool]:
        return super().revise(states, math.inf, context)

    def probes(self, context: eg.Context) -> bool:
        """Near a maximum only the flattest direction moves, which hides the stiffest."""
        return context.hamiltonian.known_scale is None
