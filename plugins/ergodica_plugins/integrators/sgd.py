"""Online stochastic gradient descent."""

import inspect
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import attrs

import ergodica as eg
from ergodica_plugins.statistics.samples import Samples


@runtime_checkable
class SampleGradients(Protocol):
    """What `sgd` needs of a Hamiltonian. `theory` and `fused_updates` are optional extras."""

    def sample_gradient(self, x: eg.Array, samples: range, context: eg.Context) -> eg.Array:
        """The mean over these samples of an unbiased estimate of ∇H, (chains, n).

        Sample i must be a function of `context.stream` and i, as `context.normal(i)` is.
        """


@attrs.frozen(kw_only=True)
class SGD(eg.Integrator):
    """x ← normalise(x + ηg), with g the mean gradient along the sphere on fresh samples.

    Each chain has its own samples, and β is ignored. An update takes the time η, so that for small
    η the chains follow the gradient flow of H.
    """

    rate: float | None = eg.parameter(
        "The learning rate η. By default, the model's theory gives it.", None, above=0, alias="step"
    )
    batch: int = eg.parameter("The samples in an update.", 1, at_least=1, at_most=10**12)
    smoothing: float = eg.parameter("The radius ρ over which to average the loss.", 0.0, at_least=0)
    decay: float | None = eg.parameter(
        "t₀, for a learning rate η/(1 + t/t₀) after t updates.", None, above=0
    )
    stride: float = eg.parameter(
        "The updates in a step, on average. More are faster.", 1.0, at_least=1, at_most=10**6
    )

    def init(self, position: eg.Array, beta: eg.Beta, context: eg.Context) -> eg.State:
        self._check(context.hamiltonian)
        rate = self._first_rate(context.hamiltonian)
        return {
            "position": position,
            "step_size": rate * self.stride,
            "first_rate": rate,
            "rate": rate,
            "updates": 0,
            "used": 0,
        }

    def step(self, state: eg.State, beta: eg.Beta, index: int, context: eg.Context) -> eg.State:
        updates, rate = round((index + 1) * self.stride), state["step_size"] / self.stride
        samples = range(state["updates"] * self.batch, updates * self.batch)
        context.costs["gradient_calls"] += len(samples) * context.chains
        x = self._update(state["position"], samples, rate, context)
        return {**state, "position": x, "rate": rate, "updates": updates, "used": len(samples)}

    def revise(
        self, states: Sequence[eg.State], beta: eg.Beta, context: eg.Context
    ) -> tuple[eg.State, bool]:
        state = states[-1]
        if self.decay is None:
            return state, True
        rate = state["first_rate"] / (1 + state["updates"] / self.decay)
        return state | {"step_size": rate * self.stride}, True

    def diagnostics(self) -> Sequence[eg.Statistic]:
        return [Samples()]

    def _update(self, x: eg.Array, samples: range, rate: float, context: eg.Context) -> eg.Array:
        problem: Any = context.hamiltonian
        if fused := getattr(problem, "fused_updates", None):
            moved = fused(x, samples, context, rate, self.batch, self.smoothing)
            if moved is not None:
                return moved
        options = {"smoothing": self.smoothing} if self.smoothing else {}
        for first in samples[:: self.batch]:
            batch = range(first, first + self.batch)
            gradient = problem.sample_gradient(x, batch, context, **options)
            if getattr(gradient, "shape", None) != x.shape:
                name = type(problem).__name__
                raise eg.PluginError(f"{name}.sample_gradient must return the shape {x.shape}.")
            gradient = context.xp.astype(gradient, x.dtype, copy=False)
            x = context.space.project(x + rate * context.space.tangent(x, gradient))
        return x

    def _check(self, problem: eg.Hamiltonian) -> None:
        name = type(problem).__name__
        if not isinstance(problem, SampleGradients) or not isinstance(problem.space, eg.Sphere):
            raise eg.SettingError(
                f"sgd needs a sphere and a sample_gradient method, and {name} does not have both. "
                "Choose another integrator."
            )
        takes = inspect.signature(problem.sample_gradient).parameters
        if self.smoothing and "smoothing" not in takes:
            raise eg.SettingError(f"{name}.sample_gradient takes no smoothing. Leave it out.")

    def _first_rate(self, problem: Any) -> float:
        if not hasattr(problem, "theory"):
            if self.rate is None:
                raise eg.SettingError(f"sgd needs a step: {type(problem).__name__} suggests none.")
            return self.rate
        theory = problem.theory(self.smoothing)
        rate = self.rate or theory.learning_rate(self.batch)
        if rate * theory.curvature >= 2:
            raise eg.NumericalError(
                f"A learning rate of {rate:g} is unstable on this landscape. "
                f"Keep it below {1 / theory.curvature:.2g}, or leave it out."
            )
        return rate
