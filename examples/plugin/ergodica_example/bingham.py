import attrs
import numpy as np

import ergodica as eg


@attrs.frozen(eq=False)
class Bingham(eg.Hamiltonian):
    """H = Σ a_i x_i²/2, with the a_i evenly spaced from 0 to `spread`."""

    n: int = eg.parameter("The dimension.", at_least=2)
    spread: float = eg.parameter("The largest a_i.", 1.0)
    weights: eg.Array = attrs.field(init=False)

    @weights.default
    def _spaced(self) -> eg.Array:
        return np.linspace(0, self.spread, self.n)

    @property
    def space(self) -> eg.Sphere:
        return eg.Sphere(self.n)

    def energy(self, x: eg.Array) -> eg.Array:
        return (x * x) @ self.weights / 2

    def gradient(self, x: eg.Array) -> eg.Array:
        return x * self.weights
