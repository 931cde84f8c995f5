import math

import numpy as np
import pytest

import ergodica as eg
from tests.support.models import Diagonal, Field
from tests.support.references import cosine

METHODS = ["ergodic-mean", "augmented-moment", "oja", "stein", "auto"]
PROBLEM = eg.hamiltonian("tensor-pca", n=8, snr=4, seed=1)


@pytest.mark.parametrize("pool", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_on_every_backend(backend, method, pool):
    schedule = eg.schedule(method, averaging_time=4, steps=10, pool=pool)
    found = eg.recover(PROBLEM, schedule, chains=4, seed=0, draws=3, backend=backend)
    chain = () if pool else ("chain",)
    assert found.estimate.dims == found.warm_start.dims == (*chain, "site")
    assert found.eigenvalue.dims == found.warm_start_overlap.dims == chain
    assert found.estimate_overlap.max() > 0.9
    np.testing.assert_allclose(found.estimate_energy.max(), found.energy[:, -1].max(), rtol=1e-5)
    np.testing.assert_allclose((found.warm_start**2).sum("site"), 8, rtol=1e-5)


@pytest.mark.parametrize("method", METHODS[:2])
def test_the_papers_algorithms_to_the_letter(method):
    paper = eg.schedule(method, beta0=0.2, averaging_time=6, beta=1.0, time=0.5, pool=False)
    step = eg.integrator("euler", step=0.02)
    run = eg.sample(PROBLEM, paper, integrator=step, statistics=["position"], draws=999, seed=0)
    explore, climb = (run.isel(draw=run.stage == name) for name in ("explore", "climb"))
    assert (set(explore.beta.values), set(climb.beta.values)) == ({0.2}, {1.0})
    np.testing.assert_allclose([explore.time[-1], climb.time[-1]], [6, 6.5])
    np.testing.assert_array_equal(run.state, climb.position[:, -1])
    for x, start in zip(explore.position.values, run.warm_start.values, strict=True):
        features = np.pad(x, ((0, 0), (0, 1)), constant_values=1).astype(float)
        top = np.linalg.eigh(features.T @ features)[1][:, -1]
        expected = x.mean(axis=0) if method == "ergodic-mean" else top[:-1] * np.sign(top[-1])
        assert cosine(start, expected) > 0.9999
    assert abs(climb.position[:, 0] - run.warm_start).max() < 1


def test_auto_leaves_half_of_the_chains_where_they_were():
    run = eg.sample(PROBLEM, eg.schedule("auto", time=0), statistics=["position"], chains=6, seed=0)
    np.testing.assert_array_equal(run.state[:3], [run.warm_start] * 3)
    np.testing.assert_array_equal(run.state[3:], run.position[3:, -1])


def test_evenness_is_found_by_trying():
    assert Diagonal(np.arange(4.0)).even
    assert not Field(np.ones(4)).even
    with pytest.raises(eg.SettingError, match=r"even.*augmented-moment"):
        eg.recover(Diagonal(np.arange(4.0)), "ergodic-mean")


@pytest.mark.parametrize("method", METHODS)
def test_a_budget_is_kept(method):
    found = eg.recover(PROBLEM, eg.schedule(method, budget=20_000), polish=False, seed=0)
    assert 20_000 <= found.gradient_calls < 21_000


def test_no_default_reads_the_planted_point():
    anonymous = eg.hamiltonian("tensor", data=PROBLEM.to_dense())
    known, unknown = (
        eg.recover(each, seed=0, backend=eg.backend("numpy", dtype="float64"))
        for each in (PROBLEM, anonymous)
    )
    np.testing.assert_allclose(known.warm_start, unknown.warm_start, atol=1e-6)
    assert known.attrs["reads_planted"] == 0


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 3e-3), ("float64", 1e-6)])
def test_polish_converges_on_a_badly_conditioned_peak(dtype, tolerance):
    weights = -np.geomspace(0.02, 1, 30)
    weights[0] = 0
    found = eg.recover(Diagonal(weights), seed=0, backend=eg.backend("numpy", dtype=dtype))
    assert abs(found.estimate[1:]).max() < tolerance * math.sqrt(30)
    assert abs(eg.recover(Diagonal(weights), seed=0, polish=False).estimate[1:]).max() > 0.1


@pytest.mark.parametrize("method", ["unfolding", "power-iteration", "amp"])
def test_polish_leaves_a_minimum(method):
    problem = eg.hamiltonian("tensor", data=np.diag([-5, 1, 0.5, 0.2]))
    assert float(eg.recover(problem, method, seed=0).eigenvalue) == pytest.approx(1, abs=1e-4)


def test_polish_converges_beside_a_stiff_direction_or_says_that_it_did_not(caplog):
    problem = eg.hamiltonian("tensor", data=np.diag([-1e4, *np.linspace(0, 1, 19)]))
    assert float(eg.recover(problem, chains=4, seed=0).eigenvalue) == pytest.approx(1, abs=1e-3)
    assert not caplog.text
    eg.sample(problem, eg.schedule("polish", steps=9), seed=0)
    assert "ran out of steps" in caplog.text
