"""A second-order integrator, for studies of dynamics."""

import math

import attrs

import ergodica as eg
from ergodica_plugins.integrators.step_control import ControlledStep, weights


@attrs.frozen
class Heun(ControlledStep):
    """Half a step of drift, Brownian motion, then the other half at a predicted end point.

    Second order in the dynamics, two gradients a step. Choose it for correlations in time.
    """

    def step(self, state: eg.State, beta: eg.Beta, index: int, context: eg.Context) -> eg.State:
        h, space, glide = state["step_size"], context.space, context.backend.glide
        drift, spread = weights(h, beta)
        slope = space.tangent(state["position"], state["gradient"])
        x = glide(state["position"], [drift / 2], [slope])
        if spread:
            # A geodesic step outruns Brownian motion, by an amount that the Ricci curvature sets.
            ricci = (space.n - 2) / space.n
            x = glide(x, [spread / math.sqrt(1 + ricci * h / 6)], [context.normal(index)])
        guess = context.evaluate(glide(x, [drift / 2], [slope]))
        slope = space.tangent(guess["position"], guess["gradient"])
        return state | context.evaluate(glide(x, [drift / 2], [slope]))
