"""The loop. It knows components only by their interfaces."""

import math
import time
from collections.abc import Iterator
from typing import Any, NoReturn

import attrs
import numpy as np

from ergodica.arrays import Array, State
from ergodica.engine.clocks import Clock
from ergodica.engine.plans import Plan, Watch
from ergodica.engine.records import Records
from ergodica.errors import NumericalError, PluginError
from ergodica.interfaces.batches import Batch, Snapshot
from ergodica.interfaces.context import Context
from ergodica.interfaces.schedule import Stage
from ergodica.interfaces.statistic import Statistic

# Batches start short, so that a bad first step is caught cheaply, and double from there.
_FIRST_BATCH, _LONGEST_BATCH = 2, 64
_BATCH_NUMBERS = 1 << 22  # A batch keeps every state, so large states get short batches.


@attrs.define
class Run:
    """A plan under way. Between batches, its fields are all that there is to know of it."""

    plan: Plan
    chains: State
    """The integrator's state."""
    sums: list[State]
    """The state of each of the plan's watches."""
    clock: Clock = attrs.Factory(Clock)
    records: Records = attrs.Factory(Records)
    batch_length: int = 0
    """The most steps in the next batch, or 0 before a stage has begun."""
    warm_start: Array | None = None
    started: float = attrs.Factory(time.perf_counter)

    @classmethod
    def begin(cls, plan: Plan) -> "Run":
        context, start = plan.context, plan.request.start
        if start is None:
            x = context.space.uniform(
                context.chains, context.stream.child("start"), context.backend
            )
        else:
            x = context.backend.asarray(
                context.space.project(start / abs(start).max(-1)[..., None])
            )
        sums = [watch.statistic.init(context) for watch in plan.watches]
        return cls(plan, {"position": _rows(x, context)}, sums)

    @property
    def stage(self) -> Stage:
        return self.plan.stages[self.clock.stage]

    @property
    def fraction(self) -> float:
        """How much of the stage is done."""
        return self.clock.fraction(self.stage.time, self.plan.steps(self.stage))

    @property
    def seconds(self) -> float:
        """How long it has run, not counting the making of its problem."""
        return time.perf_counter() - self.started

    def batches(self) -> Iterator[None]:
        """Run to the end, pausing after each batch of steps."""
        clock, plan = self.clock, self.plan
        while clock.stage < len(plan.stages):
            stream = plan.context.stream.child("stage", self.stage.name)
            context = attrs.evolve(plan.context, stream=stream, warmup=self.stage.warmup)
            if not self.batch_length:
                self._enter(context)
            while self.fraction < 1 and not self._finished():
                self._advance(context)
                yield
            clock.stage, clock.began, clock.elapsed, clock.step = (
                clock.stage + 1,
                clock.time,
                0.0,
                0,
            )
            clock.served *= not isinstance(plan.request.draws, int)
            self.batch_length = 0

    def _enter(self, context: Context) -> None:
        """Put the chains at the stage's start, and ready its integrator."""
        stage, index, integrators = self.stage, self.clock.stage, self.plan.integrators
        self.batch_length = _FIRST_BATCH
        if stage.start is not None:
            with context.backend.reducing():
                start = stage.start(context, lambda statistic: self._estimate(statistic, context))
            self.warm_start = context.backend.asarray(context.space.project(start))
            if not _is_finite(self.warm_start, context):
                raise NumericalError(f"The start of stage {stage.name!r} is zero, NaN or infinite.")
            fresh = math.ceil(stage.share * context.chains)
            x = _rows(self.warm_start, context)
            if fresh < context.chains:
                x = context.xp.concat([x[:fresh, :], self.chains["position"][fresh:, :]])
            self.chains = {"position": x}
        if self.fraction == 1 or self._finished():
            self.chains = {"position": self.chains["position"]}
        elif "step_size" in self.chains and integrators[index - 1] == integrators[index]:
            self.chains = integrators[index].resume(self.chains, stage.beta_at(0.0), context)
        else:
            self.chains = integrators[index].init(
                self.chains["position"], stage.beta_at(0.0), context
            )
        if "step_size" in self.chains and not self.records.count:  # A draw may be wanted at time 0.
            now = Snapshot(self.chains, self.clock.time, stage.beta_at(0.0), context)
            draws = self.clock.take_draws(self.plan.request.draws, [now.time], [0.0])
            self._record(Batch([now], self.chains["step_size"]), draws, self.sums, context)

    def _advance(self, context: Context) -> None:
        """Take one batch of steps, unless the integrator wants it taken again."""
        stage, clock, integrator = self.stage, self.clock, self.plan.integrators[self.clock.stage]
        steps, own_size = self.plan.steps(stage), self.chains["step_size"]
        count, size, last = clock.batch(self.batch_length, own_size, stage.time, steps)
        begin = self.fraction
        stride = 1 / steps if steps else size / (stage.time or 1)
        fractions = [min(begin + stride * place, 1.0) for place in range(count + 1)]
        betas = [stage.beta_at(fraction) for fraction in fractions[:-1]]

        states = [self.chains | {"step_size": size}]
        for index, beta in enumerate(betas, clock.step):
            states.append(integrator.step(states[-1], beta, index, context))
        self._check(states, context)
        try:
            self.chains, stands = integrator.revise(states, betas[-1], context)
        except NumericalError as error:
            self._fail(str(error), count)
        if self.chains["step_size"] == size:
            self.chains = self.chains | {"step_size": own_size}
        if not stands:
            self.batch_length = _FIRST_BATCH
            return

        times = [clock.time + size * place for place in range(1, count + 1)]
        batch = Batch(list(map(Snapshot, states[1:], times, betas, [context] * count)), size)
        self._observe(batch, fractions[1:], context)
        clock.step += count
        clock.elapsed = stage.time if last and stage.time else clock.elapsed + size * count
        room = max(_FIRST_BATCH, _BATCH_NUMBERS // (context.chains * context.space.n))
        self.batch_length = min(2 * self.batch_length, _LONGEST_BATCH, room)

    def _observe(self, batch: Batch, fractions: list[float], context: Context) -> None:
        before = list(self.sums)
        with context.backend.reducing():
            for index, watch in self._watching():
                self.sums[index] = watch.statistic.update(before[index], batch, context)
            if self._finished():  # The stage ends early, so its last step counts as its end.
                fractions = [*fractions[:-1], 1.0]
            times = [snapshot.time for snapshot in batch.snapshots]
            draws = self.clock.take_draws(self.plan.request.draws, times, fractions)
            self._record(batch, draws, before, context)

    def _record(self, batch: Batch, draws: list[int], sums: list[State], context: Context) -> None:
        if not draws:
            return
        values: dict[str, Array] = {
            "time": np.array([batch.snapshots[draw].time for draw in draws]),
            "beta": np.array([batch.snapshots[draw].beta for draw in draws], dtype=float),
            "step_size": np.full(len(draws), float(batch.step_size)),
            "stage": np.full(len(draws), self.stage.name),
        }
        for index, watch in self._watching():
            for name, arrays in watch.statistic.record(sums[index], batch, draws, context).items():
                piece = context.backend.to_numpy(context.xp.stack(list(arrays)))
                if not (finite := np.isfinite(piece).reshape(len(draws), -1).all(axis=1)).all():
                    self._fail(f"The variable {name!r} is not finite.", draws[finite.argmin()] + 1)
                values[watch.prefix + name] = piece
        self.records.append(len(draws), values)

    def _check(self, states: list[State], context: Context) -> None:
        """NaN never leaves a chain, so a batch whose last state is finite was finite throughout."""
        for name in "gradient", "position":
            if name in states[-1] and not _is_finite(states[-1][name], context):
                first = next(i for i, s in enumerate(states) if not _is_finite(s[name], context))
                self._fail(f"A chain's {name} is NaN or infinite. Check the Hamiltonian.", first)

    def _fail(self, reason: str, offset: int) -> NoReturn:
        step = self.clock.step + offset
        raise NumericalError(f"In stage {self.stage.name!r}, at step {step}: {reason}") from None

    def _watching(self) -> list[tuple[int, Watch]]:
        return [(i, w) for i, w in enumerate(self.plan.watches) if self.clock.stage in w.stages]

    def _finished(self) -> bool:
        return any(watch.statistic.finished(self.sums[index]) for index, watch in self._watching())

    def _estimate(self, statistic: Statistic, context: Context) -> Array:
        for watch, state in reversed(list(zip(self.plan.watches, self.sums, strict=True))):
            if watch.statistic == statistic and watch.stages[-1] < self.clock.stage and state:
                return statistic.estimate(state, context)
        raise PluginError(
            f"Stage {self.stage.name!r} starts from {statistic}, which no earlier stage measured."
        )


def _rows(points: Array, context: Context) -> Array:
    """One point, or one for each chain, as a fresh array (chains, n)."""
    return context.backend.zeros(context.chains, context.space.n) + points


def _is_finite(array: Array, context: Context) -> Any:
    return bool(context.xp.all(context.xp.isfinite(array)))
