"""The spiked tensor model."""

import math

import attrs

import ergodica as eg
from ergodica_plugins.hamiltonians.planting import planted_point, seed_field, spike_strength
from ergodica_plugins.hamiltonians.tensor_models import TensorModel


@attrs.frozen(eq=False)
class TensorPCA(TensorModel):
    """A spike in Gaussian noise, Y = λ√N θ^⊗k + G. At λ = 0 it is the pure spin glass."""

    n: int = eg.parameter("The dimension N.", at_least=2)
    order: int = eg.parameter("The order k.", 3, at_least=2, at_most=12)
    snr: float | None = eg.parameter("The signal's strength λ.", None, at_least=0)
    relative_snr: float | None = eg.parameter("λ in units of N^((k−2)/4).", None, at_least=0)
    seed: int = seed_field()

    def __attrs_post_init__(self) -> None:
        spike = self.strength * math.sqrt(self.n), self.planted / math.sqrt(self.n)
        self.hold(eg.SymmetricTensor.gaussian(self.n, self.order, self.seed, [spike]))

    @property
    def strength(self) -> float:
        """λ, however it was given."""
        return spike_strength(self.snr, self.relative_snr, self.n, self.order)

    @property
    def planted(self) -> eg.Array:
        return planted_point(eg.Sphere(self.n), self.seed)
