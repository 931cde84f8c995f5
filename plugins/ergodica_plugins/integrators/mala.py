"""The exact sampler on the sphere."""

import math
from collections.abc import Sequence

import attrs

import ergodica as eg
from ergodica_plugins.integrators.langevin import Langevin

_BEST_ACCEPTANCE = 0.574  # Roberts and Rosenthal's optimum in high dimension.
_LONGEST = 2.0  # By this step a chain turns a right angle.


@attrs.frozen
class AcceptanceRate(eg.Average):
    """How often each chain's proposals were taken."""

    name, long_name = "acceptance_rate", "share of proposals accepted"

    def total(self, batch: eg.Batch, context: eg.Context) -> eg.Array:
        return self.summed(batch.private("accepted"), context)


@attrs.frozen
class Mala(eg.Integrator):
    """A geodesic Langevin proposal with the Metropolis correction: exact at any step.

    One gradient and energy a step. In `sample` the step is tuned during a warm-up stage only.
    """

    law = "exact"

    step_size: float | None = eg.parameter(
        "The step h. By default a warm-up tunes it.", None, above=0, alias="step"
    )

    def init(self, position: eg.Array, beta: eg.Beta, context: eg.Context) -> eg.State:
        if beta == math.inf or not isinstance(context.space, eg.Sphere):
            raise eg.SettingError(
                "mala needs a sphere and a finite beta. Choose another integrator."
            )
        shrink = min(1, (100 / context.space.n) ** (1 / 3))  # The ratio's spread grows as √(N h³).
        step = self.step_size or shrink * Langevin().init(position, beta, context)["step_size"]
        return _weighed(position, context) | {"step_size": step}

    def resume(self, state: eg.State, beta: eg.Beta, context: eg.Context) -> eg.State:
        tuned = state.get("tuned_at") == beta
        return state if tuned else self.init(state["position"], beta, context)

    def step(self, state: eg.State, beta: eg.Beta, index: int, context: eg.Context) -> eg.State:
        """The proposal is one leapfrog step, so the ratio of densities is a change of energy."""
        xp, space, x = context.xp, context.space, state["position"]
        root_h = math.sqrt(state["step_size"])
        noise = space.tangent(x, context.normal(index))
        momentum = noise + (root_h * beta) * state["slope"]
        proposal = _weighed(context.backend.glide(x, [root_h], [momentum]), context)

        # The geodesic keeps |momentum|, and turns it within its plane with x.
        square = xp.vecdot(momentum, momentum)
        speed, slope = xp.sqrt(square / space.n), proposal["slope"]
        along = xp.cos(root_h * speed) * xp.vecdot(momentum, slope)
        along -= speed * xp.sin(root_h * speed) * xp.vecdot(x, slope)
        kick = (root_h * beta) * slope
        kinetic = (
            square + 2 * root_h * beta * along + xp.vecdot(kick, kick) - xp.vecdot(noise, noise)
        )
        log_ratio = 2 * beta * (proposal["energy"] - state["energy"]) - kinetic / 2

        # Written so that NaN is accepted, and the engine then reports it.
        accepted = ~(xp.log(context.uniform(index, "accept")[:, 0]) >= log_ratio)
        kept = {key: eg.where_rows(accepted, new, state[key]) for key, new in proposal.items()}
        return state | kept | {"accepted": xp.astype(accepted, x.dtype)}

    def revise(
        self, states: Sequence[eg.State], beta: eg.Beta, context: eg.Context
    ) -> tuple[eg.State, bool]:
        xp, energy = context.xp, states[-1]["energy"]
        if (size := 2 * beta * float(xp.max(xp.abs(energy)))) * xp.finfo(energy.dtype).eps > 0.1:
            raise eg.NumericalError(
                f"2βH is {size:.3g}, too large for mala to weigh its changes in {energy.dtype}. "
                "Use the backend option dtype=float64, or take a constant off H."
            )
        if self.step_size or (context.accurate and not context.warmup):
            return states[-1], True
        rate = float(xp.mean(xp.stack([state["accepted"] for state in states[1:]])))
        step = states[-1]["step_size"] * math.exp(1.5 * (rate - _BEST_ACCEPTANCE))
        return states[-1] | {"step_size": min(step, _LONGEST), "tuned_at": beta}, True

    def diagnostics(self) -> list[eg.Statistic]:
        return [AcceptanceRate(pool=False)]

    @property
    def point_keys(self) -> tuple[str, ...]:
        return "position", "energy", "gradient", "slope"


def _weighed(x: eg.Array, context: eg.Context) -> eg.State:
    """A point with its energy, and its gradient both Euclidean and along the sphere."""
    point = context.evaluate(x)
    if "energy" not in point:
        point["energy"] = context.xp.astype(context.hamiltonian.energy(x), x.dtype, copy=False)
    return point | {"slope": context.space.tangent(x, point["gradient"])}
