import attrs

import ergodica as eg


@attrs.frozen(eq=False)
class TwoSpikes(eg.Hamiltonian):
    """Order-3 tensor PCA with two independent spikes."""

    n: int = eg.parameter("The dimension.", at_least=2)
    first: float = eg.parameter("The first spike's strength.", 3.0)
    second: float = eg.parameter("The second spike's strength.", 2.0)
    seed: int = eg.parameter("The instance.", 0, at_least=0)
    planted: eg.Array = attrs.field(init=False)
    tensor: eg.SymmetricTensor = attrs.field(init=False)

    @planted.default
    def _plant(self) -> eg.Array:
        host = eg.backend("numpy", dtype="float64")
        return self.space.uniform(2, eg.Stream(self.seed, ("planted",)), host)

    @tensor.default
    def _generate(self) -> eg.SymmetricTensor:
        spikes = [(self.first / self.n, self.planted[0]), (self.second / self.n, self.planted[1])]
        return eg.SymmetricTensor.gaussian(self.n, 3, self.seed, spikes)

    @property
    def space(self) -> eg.Sphere:
        return eg.Sphere(self.n)

    def energy(self, x: eg.Array) -> eg.Array:
        return self.evaluate(x)[0]

    def gradient(self, x: eg.Array) -> eg.Array:
        return self.tensor.contract(x, 3 / self.n)

    def evaluate(self, x: eg.Array) -> tuple[eg.Array, eg.Array]:
        gradient = self.gradient(x)
        return eg.array_namespace(x).vecdot(x, gradient) / 3, gradient
