"""Small plugins, written as a user would."""

import attrs

import ergodica as eg


@attrs.frozen(eq=False)
class Field(eg.Hamiltonian):
    """H = ⟨b, x⟩."""

    direction: eg.Array

    @property
    def space(self):
        return eg.Sphere(self.direction.shape[0])

    def energy(self, x):
        return x @ self.direction

    def gradient(self, x):
        return eg.array_namespace(x).broadcast_to(self.direction, x.shape)


@attrs.frozen(eq=False)
class Diagonal(eg.Hamiltonian):
    """H = Σ a_i x_i²/2."""

    weights: eg.Array

    @property
    def space(self):
        return eg.Sphere(self.weights.shape[0])

    def energy(self, x):
        return (x * x) @ self.weights / 2

    def gradient(self, x):
        return x * self.weights


@attrs.frozen
class Listed(eg.Schedule):
    """The stages that it is given."""

    given: list

    def stages(self, problem, scale):
        return self.given
