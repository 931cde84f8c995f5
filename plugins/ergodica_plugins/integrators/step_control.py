"""Choosing the step from the curvature that the chains meet.

All chains share the step h = c/(1/2 + βL), or c/L in the gradient flow of β = ∞. L is a slowly
forgetting maximum, over the chains, of the curvature of H. The step is a power of two, so that
backends and precisions agree on it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal

import attrs

import ergodica as eg

_STABLE, _ACCURATE = 0.5, 0.25  # c.
_LONGEST_ACCURATE = 1 / 16  # A longer step distorts correlations at short times.
_UNSTABLE = 1.8  # In theory 2, but chains that bounce about a peak see less than its curvature.
_MEMORY = 0.85  # What L keeps from one batch to the next.
_DEEPEST_CUT = 2  # The most by which L grows when a batch is taken again.
_NUDGE = 0.01  # The length of a finite difference, in radians.
_FIRST_PROBES = 4
_FEW = 8  # Among more chains than this, some are near any such peak when a batch ends.


@attrs.frozen
class ControlledStep(eg.Integrator):
    """The base of explicit integrators on the sphere. They need only write `step`."""

    law: ClassVar[Literal["exact", "approximate", None]] = "approximate"

    step_size: float | None = eg.parameter(
        "The step h. By default it follows the curvature.", None, above=0, alias="step"
    )

    def init(self, position: eg.Array, beta: eg.Beta, context: eg.Context) -> eg.State:
        if not isinstance(context.space, eg.Sphere):
            raise eg.SettingError(f"The integrator {self} needs a sphere. Choose another.")
        state, curvature = context.evaluate(position), context.scale
        if self.probes(context):
            state["probe"] = context.normal(0, "probe")
            for _ in range(_FIRST_PROBES):
                state["probe"], stiffest = _probe(state, context)
            curvature = _largest([stiffest], context)
        elif context.hamiltonian.known_scale is not None:
            # On a peak the gradient is radial, and bends the sphere's Hessian by its length.
            curvature = _largest([_steepness(state["gradient"])], context)
        return state | self._control(curvature, beta, context)

    def revise(
        self, states: Sequence[eg.State], beta: eg.Beta, context: eg.Context
    ) -> tuple[eg.State, bool]:
        state, measures = dict(states[-1]), _secant(states[-2], states[-1], context)
        if "probe" in state:
            state["probe"], stiffest = _probe(state, context)
            measures.append(stiffest)
        if context.chains <= _FEW:
            # A lone chain may have met a peak within the batch, and been thrown far from it.
            measures += [_steepness(_slope(path, context)) for path in _joined(states[1:], context)]
        curvature = _largest(measures, context)
        strain = state["step_size"] * _rate(curvature, beta)
        if self.step_size is None and strain > 2 * _aim(context):
            # The batch may have leapt to a far stiffer place, whose step would never get there.
            cut = _DEEPEST_CUT * max(states[0]["curvature"], context.scale)
            return states[0] | self._control(min(curvature, cut), beta, context), False
        if strain > _UNSTABLE:
            raise eg.NumericalError(
                f"step={self.step_size:g} is unstable at β = {beta:g}, where the curvature is "
                f"{curvature:.3g}. Keep it below {1 / _rate(curvature, beta):.2g}, or leave it out."
            )
        # Forgetting would tie the step to where a lone chain is, and so bias its law.
        memory = 1 if context.accurate and context.chains <= _FEW and beta < math.inf else _MEMORY
        curvature = max(curvature, memory * state["curvature"])
        return state | self._control(curvature, beta, context), True

    def probes(self, context: eg.Context) -> bool:
        """Whether to spend a gradient in each batch on finding the stiffest direction."""
        affordable = context.hamiltonian.known_scale is None
        return affordable and (context.accurate or self.step_size is not None)

    def _control(self, curvature: float, beta: float, context: eg.Context) -> eg.State:
        # At a flat spot, the scale keeps the step from growing without bound.
        step = _aim(context) / _rate(max(curvature, context.scale), beta)
        if context.accurate and beta < math.inf:
            step = min(step, _LONGEST_ACCURATE)
        rounded = 2.0 ** math.floor(math.log2(step))
        return {"curvature": curvature, "step_size": self.step_size or rounded}


def weights(step_size: float, beta: float) -> tuple[float, float]:
    """What multiplies the gradient and the noise in one step."""
    return (step_size, 0.0) if beta == math.inf else (step_size * beta, math.sqrt(step_size))


def _aim(context: eg.Context) -> float:
    return _ACCURATE if context.accurate else _STABLE


def _rate(curvature: float, beta: float) -> float:
    return curvature if beta == math.inf else 0.5 + beta * curvature


def _slope(state: eg.State, context: eg.Context) -> eg.Array:
    return context.space.tangent(state["position"], state["gradient"])


def _joined(states: Sequence[eg.State], context: eg.Context) -> Iterator[eg.State]:
    """The points of many steps as the rows of a few states, each small enough for the cache."""
    count = max(1, (1 << 15) // (context.chains * context.space.n))
    for low in range(0, len(states), count):
        part = states[low : low + count]
        yield {
            key: context.xp.concat([each[key] for each in part]) for key in ("position", "gradient")
        }


def _steepness(vectors: eg.Array) -> eg.Array:
    return eg.row_norms(vectors) / math.sqrt(vectors.shape[-1])


def _secant(before: eg.State, after: eg.State, context: eg.Context) -> list[eg.Array]:
    """The curvature along the last step; and the slope, which must not turn a chain too far."""
    root_n, slope = math.sqrt(context.space.n), _slope(after, context)
    rounding = 300 * float(context.xp.finfo(slope.dtype).eps) * root_n
    distance = eg.row_norms(after["position"] - before["position"]) + rounding
    return [eg.row_norms(slope - _slope(before, context)) / distance, _steepness(slope)]


def _probe(state: eg.State, context: eg.Context) -> tuple[eg.Array, eg.Array]:
    """One power iteration on the Hessian: the next direction, and the curvature along this one."""
    space, x = context.space, state["position"]
    direction = space.project(space.tangent(x, state["probe"]))
    nearby = context.evaluate(context.backend.glide(x, [_NUDGE], [direction]))
    change = space.tangent(x, _slope(nearby, context) - _slope(state, context))
    # A trace of the old direction keeps the new one from vanishing where H is flat.
    following = change * (1 / (_NUDGE * context.scale)) + 1e-3 * direction
    return following, eg.row_norms(change) / (_NUDGE * math.sqrt(space.n))


def _largest(measures: list[eg.Array], context: eg.Context) -> float:
    largest = float(context.xp.max(context.xp.concat(measures)))
    if not math.isfinite(largest):
        raise eg.NumericalError(
            "The gradient is NaN or infinite near a chain. Check the Hamiltonian."
        )
    return largest
