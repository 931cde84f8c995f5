"""The overlap m under online SGD: its drift, the noise that drags on it, and what follows.

An update with the learning rate η and a batch of B takes the time η. It adds η·drift(m) to m, and
the return to the sphere takes away η²d·gradient_noise(m)·m/(2B).
"""

import math
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import xarray as xr
from numpy.polynomial import hermite_e

import ergodica as eg
from ergodica_plugins.hamiltonians.single_index.links import Link, gaussian_rule
from ergodica_plugins.hamiltonians.single_index.smoothing import smoothed_slope

ARRIVAL = 0.8
"""The overlap to which a constant learning rate must be able to carry a chain."""

_CAUTION, _DRAG = 0.03, 1.5  # Twice the drag's share of the drift: at first, and at the worst.
_LONGEST_STEP = 0.1  # In units of 1/curvature. It binds only for large batches.
_NORMALS, _WEIGHTS = hermite_e.hermegauss(24)


@attrs.frozen(eq=False)
class Theory:
    """Predictions for one model and one radius of smoothing. None reads the planted point."""

    link: Link
    n: int
    label_noise: float
    squared: bool
    smoothing: float = eg.parameter("The radius ρ.", at_least=0, at_most=1e6)

    def drift(self, overlap: Any) -> eg.Array:
        """dm/ds, in the limit of small learning rates."""
        m = _overlaps(overlap, "overlap")
        return self._slope(m) * (1 - m**2)

    def gradient_noise(self, overlap: Any) -> eg.Array:
        """V(m), the variance of a sample's gradient along a direction across both w and θ."""
        along, weights, squared_slopes = self._squared_slopes
        m, sigma = _overlaps(overlap, "overlap")[..., None, None], self.link.value
        labels = sigma(m * along[:, None] + np.sqrt(1 - m**2) * _NORMALS)
        if self.squared and not self.smoothing:
            labels = labels - sigma(along[:, None])
        squares = (labels**2 + self.label_noise**2) * squared_slopes
        return np.average(squares, axis=(-2, -1), weights=np.outer(weights, _WEIGHTS))

    def overlap(self, times: Any, start: float | None = None) -> xr.DataArray:
        """The solution of m′ = drift(m) from `start`, by default d^(−1/2).

        Given the `time` of a result, it keeps that result's coordinates.
        """
        from scipy.integrate import solve_ivp  # Slow to import.

        if not isinstance(times, xr.DataArray):
            times = xr.DataArray(times := np.atleast_1d(times), {"time": times})
        if not (times.size and np.isfinite(times).all() and times.min() >= 0):
            raise eg.SettingError("times must hold finite numbers, none of them negative.")
        path = solve_ivp(
            lambda _, m: self.drift(m.clip(-1, 1)),
            (0, float(times.max())),
            [self._start(start)],
            method="LSODA",
            dense_output=True,
            rtol=1e-9,
            atol=1e-13,
        )
        curve = times.copy(data=path.sol(times.to_numpy().ravel()).reshape(times.shape))
        return curve.drop_attrs(deep=False).rename("overlap").assign_attrs(long_name="overlap")

    def escape_time(self, start: float | None = None, end: float = math.sqrt(0.5)) -> float:
        """When the drift has carried m from `start`, by default d^(−1/2), up to `end`.

        It is infinite if the drift stops on the way. Divided by η, it is a count of updates.
        """
        start = self._start(start)
        if not start <= end < 1:
            raise eg.SettingError(f"end must be at least {start:g} and below 1, not {end}.")
        # Geometric steps towards 0, from either side, resolve the slow passage by the equator.
        nearest = np.geomspace(max(start, 1e-12), 1, 1000)
        marks = np.concatenate([-nearest, [0], nearest, np.linspace(start, end, 1000)])
        m = np.unique(marks.clip(start, end))
        drift = self.drift(m)
        return float(np.trapezoid(1 / drift, m)) if drift.min() > 0 else math.inf

    @property
    def sample_exponent(self) -> float:
        """The p for which d^p samples escape, up to logarithms. Smoothing means ρ = d^(1/4)."""
        k = self.link.information_exponent
        return max(1.0, k / 2 if self.smoothing else k - 1.0)

    def learning_rate(self, batch: int = 1) -> float:
        """A constant η whose drag stays below the drift, from d^(−1/2) to `ARRIVAL`.

        For σ = He_k/√k! it goes like d^(−max(k, 2)/2)(1 + ρ²)^(k−1).
        """
        m = np.geomspace(self._start(None), ARRIVAL, 24)
        drift, noise = self.drift(m), self.gradient_noise(m)
        if drift.min() <= 0:
            raise eg.SettingError(
                f"smoothing={self.smoothing:g} leaves no slope towards the signal with "
                f"n = {self.n}. Lower it."
            )
        ratio = (self._slope(m) / m).min() / noise[0]
        if self.smoothing:
            # Damian et al.'s gain, φ′(1)/φ′(1/(1 + ρ²)). It is the bolder at small d and large k.
            slope, spectrum = self.link.correlation_slope, self.link.spectrum
            smoothed = slope(np.array(1 / (1 + self.smoothing**2)))
            labels = spectrum @ spectrum + self.label_noise**2
            ratio = max(ratio, (slope(m) / m).min() / (labels * smoothed))
        allowed = float(min(_CAUTION * ratio, _DRAG * (drift / (noise * m)).min()))
        return min(batch * allowed / self.n, _LONGEST_STEP / self.curvature)

    def decay(self, batch: int = 1) -> float:
        """t₀, in updates, of the last stage's learning rate 1/(A(t + t₀))."""
        noise = float(self.gradient_noise([ARRIVAL, 1.0]).max())
        return max(10 * self.n * noise / (batch * self.link.stiffness**2), 1 / _LONGEST_STEP)

    def final_error(self, samples: Any, batch: int = 1) -> eg.Array:
        """1 − m after so many samples of the last stage: V(d − 1)/(2A²(t + t₀)), with V at m = 1.

        It is 0 for the squared loss without label noise, whose error falls faster than 1/t.
        """
        sigma, (t, weights) = self.link, gaussian_rule(self.link.value)
        residuals = self.label_noise**2 + (0 if self.squared else sigma.value(t) ** 2)
        noise = weights @ (residuals * sigma.slope(t) ** 2)
        elapsed = np.add(samples, batch * self.decay(batch))
        return noise * (self.n - 1) / (2 * sigma.stiffness**2 * elapsed)

    @cached_property
    def curvature(self) -> float:
        """The steepest slope of the landscape in m. A learning rate above 2/this is unstable."""
        return float(np.abs(self._slope(np.linspace(0, 1, 9))).max())

    @cached_property
    def _squared_slopes(self) -> tuple[eg.Array, eg.Array, eg.Array]:
        """Nodes and weights for ⟨w, z⟩, and the mean of σ′² there, by z along the rest of θ."""
        sigma = self.link
        nodes, masses = (_NORMALS, _WEIGHTS) if self.smoothing else gaussian_rule(sigma.value, 4)
        # The rest of |z|², weighted by itself, is χ² with n degrees. Its cube root is near normal.
        (normals, weights), spread = hermite_e.hermegauss(3), 2 / (9 * self.n)
        rest = self.n * (1 - spread + math.sqrt(spread) * normals) ** 3
        along, beside, rest = np.meshgrid(nodes, _NORMALS, rest, indexing="ij")
        across = np.sqrt(beside**2 + rest)
        slopes = smoothed_slope(sigma.value, sigma.slope, self.n, self.smoothing, along, across)
        return nodes, masses, np.average(slopes**2, axis=-1, weights=weights)

    def _slope(self, m: eg.Array) -> eg.Array:
        """φ′(m), smoothed. It is a sample's formula, with θ for z and φ for σ."""
        link, across = self.link, np.sqrt(np.maximum(1 - m**2, 1e-12))
        return smoothed_slope(
            link.correlation, link.correlation_slope, self.n, self.smoothing, m, np.asarray(across)
        )

    def _start(self, start: float | None) -> float:
        return self.n**-0.5 if start is None else float(_overlaps(start, "start"))


def _overlaps(values: Any, name: str) -> eg.Array:
    m = np.asarray(values, dtype=float)
    if not (np.abs(m) <= 1 + 1e-5).all():  # A recorded overlap may be rounded past 1.
        raise eg.SettingError(f"{name} must lie between −1 and 1.")
    return np.asarray(m.clip(-1, 1))
