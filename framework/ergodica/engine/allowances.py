"""Fitting a run to a Hamiltonian that can answer only so many gradient calls."""

import collections
import math

import attrs

from ergodica.arrays import Array, State
from ergodica.errors import CapacityError
from ergodica.interfaces.context import Context
from ergodica.interfaces.integrator import Integrator
from ergodica.interfaces.schedule import Stage

_PLANNED = 0.8  # The part of the room to plan for. The rest is for steps that are taken twice.
# Each call costs more than the last, so a polish gets these steps, or this room if it gives more.
_POLISH_STEPS, _POLISH_ROOM = 100, 1 << 28


@attrs.define
class _Rehearsal(Context):
    """Counts gradient calls, and answers them with something of the right size."""

    def evaluate(self, x: Array) -> State:
        self.costs["gradient_calls"] += x.shape[0]
        gradient = self.scale * self.xp.roll(x, 1, axis=1)
        return {"position": x, "gradient": gradient, "energy": self.xp.zeros_like(x[:, 0])}


@attrs.define
class Allowance:
    """The gradient calls that a run may make, and those that its stages so far will."""

    context: Context
    room: int
    needed: int = 0

    def spend(self, stage: Stage, steps: int | None, integrator: Integrator) -> None:
        """Count a stage, or refuse the run. A time is counted in steps as long as the first."""
        if steps == 0:
            return
        self._require(self.context.chains)
        first, each, step_size = self._rehearse(stage, integrator)
        if steps is None:
            steps = math.ceil(min((stage.time or 0) / step_size, 1e30) - 1e-6)
        self.needed += first + each * steps
        self._require(0)

    def polish_steps(self, steps: int) -> int:
        """How many of a polish's steps it may take."""
        chains = self.context.chains
        cheap, possible = (
            (self._limit(room)[0] - self.needed) // chains - 1
            for room in (_POLISH_ROOM, _PLANNED * self.room)
        )
        return max(0, min(steps, possible, max(cheap, _POLISH_STEPS)))

    def _require(self, more: int) -> None:
        most, reason = self._limit(_PLANNED * self.room)
        if self.needed + more > most:
            raise CapacityError(
                f"This run needs at least {self.needed + more:,} gradient calls, and {most:,} "
                f"would fit. {reason} Lower steps, time or chains, or choose a shorter method."
            )

    def _limit(self, room: float) -> tuple[int, str]:
        limit = self.context.hamiltonian.affordable_calls(int(room))
        assert limit is not None
        return limit

    def _rehearse(self, stage: Stage, integrator: Integrator) -> tuple[int, int, float]:
        """The calls that an integrator makes to begin and for each step, and its first step."""
        real, costs, beta = self.context, collections.Counter[str](), stage.beta_at(0.0)
        bound = real.problem.bind(real.backend)
        context = _Rehearsal(
            real.problem,
            bound,
            real.backend,
            real.stream,
            real.chains,
            real.scale,
            real.accurate,
            costs=costs,
        )
        x = context.space.uniform(real.chains, real.stream, real.backend)
        state = integrator.init(x, beta, context)
        first = costs.total()
        integrator.step(state, beta, 0, context)
        return first, costs.total() - first, state["step_size"]
