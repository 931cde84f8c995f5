"""Time averages of the position: the statistics of Das and Schramm's algorithms."""

import attrs

import ergodica as eg


@attrs.frozen
class ErgodicMean(eg.Average):
    """The time average of x. At small β it is 2β·u_H/κ."""

    name, long_name, dims = "ergodic_mean", "time average of x", ("site",)

    def total(self, batch: eg.Batch, context: eg.Context) -> eg.Array:
        return self.summed(batch.positions, context)

    def estimate(self, state: eg.State, context: eg.Context) -> eg.Array:
        return self.value(state)


@attrs.frozen
class SecondMoment(eg.Average):
    """The time average of xxᵀ. At small β it is I + 2β·A_H."""

    name, long_name, dims = "second_moment", "time average of xxᵀ", ("site", "site_2")

    def total(self, batch: eg.Batch, context: eg.Context) -> eg.Array:
        x = self.grouped(batch.positions, context)
        return x.mT @ x

    def estimate(self, state: eg.State, context: eg.Context) -> eg.Array:
        return top_eigenvector(self.value(state))


@attrs.frozen
class AugmentedMoment(eg.Average):
    """The time average of FFᵀ with F = (x, 1), which holds the first two moments."""

    name, long_name = "augmented_moment", "time average of (x, 1)(x, 1)ᵀ"
    dims = ("feature", "feature_2")

    def total(self, batch: eg.Batch, context: eg.Context) -> eg.Array:
        features = augmented(self.grouped(batch.positions, context), 1.0)
        return features.mT @ features

    def estimate(self, state: eg.State, context: eg.Context) -> eg.Array:
        return oriented_sites(top_eigenvector(self.value(state)))


def augmented(rows: eg.Array, last: float) -> eg.Array:
    """Rows with one more entry."""
    xp = eg.array_namespace(rows)
    return xp.concat([rows, xp.full_like(rows[..., :1], last)], axis=-1)


def oriented_sites(features: eg.Array) -> eg.Array:
    """v from ±(v, a), with the sign that makes a ≥ 0."""
    sites = features[..., :-1]
    return eg.array_namespace(features).where(features[..., -1:] < 0, -sites, sites)


def top_eigenvector(matrices: eg.Array) -> eg.Array:
    """For the largest eigenvalue. Its entries sum to a positive number, on every backend."""
    xp = eg.array_namespace(matrices)
    top = xp.linalg.eigh(matrices)[1][..., -1]
    return xp.where(xp.sum(top, axis=-1, keepdims=True) < 0, -top, top)
