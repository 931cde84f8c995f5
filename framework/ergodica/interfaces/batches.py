"""What statistics see of the chains."""

from collections.abc import Sequence
from functools import cached_property

import attrs

from ergodica.arrays import Array, State
from ergodica.interfaces.context import Context


@attrs.define
class Snapshot:
    """The chains after one step. What the integrator lacks is computed once, on request."""

    state: State
    time: float
    beta: float
    context: Context

    @property
    def position(self) -> Array:
        return self.state["position"]

    @cached_property
    def energy(self) -> Array:
        """H, (chains,)."""
        if "energy" in self.state:
            return self.state["energy"]
        return self.context.hamiltonian.energy(self.position)

    @cached_property
    def gradient(self) -> Array:
        """The Euclidean gradient, (chains, n)."""
        known = self.state if "gradient" in self.state else self.context.evaluate(self.position)
        return known["gradient"]


@attrs.define
class Batch:
    """Successive steps of one size. Its arrays are stacked once, on request, steps first."""

    snapshots: Sequence[Snapshot]
    step_size: float

    def __len__(self) -> int:
        return len(self.snapshots)

    def __getitem__(self, steps: slice) -> "Batch":
        return Batch(self.snapshots[steps], self.step_size)

    @cached_property
    def positions(self) -> Array:
        return self._stack([snapshot.position for snapshot in self.snapshots])

    @cached_property
    def gradients(self) -> Array:
        """∇_S H, the gradients along the space."""
        euclidean = self._stack([snapshot.gradient for snapshot in self.snapshots])
        return self.snapshots[0].context.space.tangent(self.positions, euclidean)

    def private(self, name: str) -> Array:
        """An entry of the integrator's state, for its diagnostics."""
        return self._stack([snapshot.state[name] for snapshot in self.snapshots])

    def _stack(self, arrays: list[Array]) -> Array:
        xp = self.snapshots[0].context.xp
        return xp.reshape(xp.concat(arrays), (len(arrays), *arrays[0].shape))  # Faster than stack.
