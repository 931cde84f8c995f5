"""u_H and A_H from the gradients that a run computes anyway.

Integration by parts on the sphere (Lemma 3.1 of Das and Schramm) turns the mean Hessian into a mean
of x·gᵀ, with g = ∇_S H. These averages lack the Brownian noise of the positions' moments.
"""

import attrs

import ergodica as eg
from ergodica_plugins.statistics.moments import augmented, oriented_sites, top_eigenvector


@attrs.frozen
class AverageGradient(eg.Average):
    """The time average of g = ∇_S H. At β = 0 it is u_H."""

    name, long_name, dims = "average_gradient", "time average of ∇_S H", ("site",)

    def total(self, batch: eg.Batch, context: eg.Context) -> eg.Array:
        return self.summed(batch.gradients, context)

    def estimate(self, state: eg.State, context: eg.Context) -> eg.Array:
        return self.value(state)


@attrs.frozen
class AverageHessian(eg.Average):
    """The time average of (xgᵀ + gxᵀ)/2. At β = 0 it is A_H."""

    name, long_name = "average_hessian", "time average of (x gᵀ + g xᵀ)/2"
    dims = ("site", "site_2")

    def total(self, batch: eg.Batch, context: eg.Context) -> eg.Array:
        x, g = self.grouped(batch.positions, context), self.grouped(batch.gradients, context)
        return _symmetric(x.mT @ g)

    def estimate(self, state: eg.State, context: eg.Context) -> eg.Array:
        return top_eigenvector(self.value(state))


@attrs.frozen
class SteinMoment(eg.Average):
    """Both averages in one matrix, [[A, g/κ], [gᵀ/κ, 0]], which serves every order."""

    name, long_name = "stein_moment", "average Hessian, bordered by the average gradient over κ"
    dims = ("feature", "feature_2")

    def total(self, batch: eg.Batch, context: eg.Context) -> eg.Array:
        x, g = self.grouped(batch.positions, context), self.grouped(batch.gradients, context)
        n = context.space.n
        return _symmetric(augmented(x, 2 * n / (n - 1)).mT @ augmented(g, 0.0))

    def estimate(self, state: eg.State, context: eg.Context) -> eg.Array:
        return oriented_sites(top_eigenvector(self.value(state)))


def _symmetric(matrices: eg.Array) -> eg.Array:
    return (matrices + matrices.mT) / 2
