"""Climbing to the nearest maximum."""

import math
from collections.abc import Sequence

import attrs

import ergodica as eg
from ergodica_plugins.integrators.step_control import ControlledStep

_NUDGE = 0.01  # Radians, off any minimum or saddle on which a chain would rest.


@attrs.frozen
class Ascent(ControlledStep):
    """Nesterov's accelerated ascent. A chain drops its momentum whenever that points downhill.

    One gradient a step, and β is ignored. It reaches a flat maximum far sooner than the gradient
    flow, which is `langevin` at β = ∞.
    """

    law = None

    def init(self, position: eg.Array, beta: eg.Beta, context: eg.Context) -> eg.State:
        x = context.backend.glide(position, [_NUDGE], [context.space.noise(0, context)])
        at_rest = {"velocity": context.xp.zeros_like(x), "age": context.xp.zeros_like(x[:, :1])}
        return super().init(x, math.inf, context) | at_rest

    def step(self, state: eg.State, beta: eg.Beta, index: int, context: eg.Context) -> eg.State:
        xp, x = context.xp, state["position"]
        push = state["step_size"] * context.space.tangent(x, state["gradient"])
        age = xp.where(xp.vecdot(state["velocity"], push)[:, None] > 0, state["age"] + 1, 0.0)
        momentum = age / (age + 3)
        velocity = momentum * context.space.tangent(x, state["velocity"]) + push
        ahead = context.backend.glide(x, [1.0, momentum], [push, velocity])
        return state | context.evaluate(ahead) | {"velocity": velocity, "age": age}

    def revise(
        self, states: Sequence[eg.State], beta: eg.Beta, context: eg.Context
    ) -> tuple[eg.State, bool]:
        return super().revise(states, math.inf, context)

    def probes(self, context: eg.Context) -> bool:
        """Near a maximum only the flattest direction moves, which hides the stiffest."""
        return context.hamiltonian.known_scale is None
