"""Ageing in the spherical 3-spin glass: the longer since a quench, the slower a chain forgets."""

import sys

import numpy as np

import ergodica as eg

n, end = (12, 4.0) if "--quick" in sys.argv else (200, 300.0)

glass = eg.hamiltonian("tensor-pca", n=n, order=3, snr=0, seed=0)
run = eg.sample(
    glass,
    eg.schedule("constant", beta=1.0, time=end),  # Mixing stops being fast at β = 0.577.
    integrator="heun",
    statistics=["energy", "correlation"],
    draws=np.geomspace(0.25, end, 60),
    chains=32,
    seed=0,
)
run.ergodica.plot("correlation").savefig("ageing.png")
print(f"H/N = {run.energy[:, -1].mean():.3f} at time {end:g}. Wrote ageing.png.")
