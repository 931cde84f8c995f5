import math

import attrs
import numpy as np
import pytest

import ergodica as eg

PROBLEM = eg.hamiltonian("tensor-pca", n=16, snr=3, seed=2)


def sample(*statistics, problem=PROBLEM, beta=0.4, **keywords):
    schedule = eg.schedule("constant", beta=beta, warmup=1, time=6)
    keywords = {"chains": 8, "seed": 0, "draws": 10**5} | keywords
    return eg.sample(problem, schedule, statistics=["position", "overlap", *statistics], **keywords)


def test_correlations():
    run = sample("correlation", "replica-overlap", draws=5)
    x = run.position.values
    assert run.correlation.dims == ("chain", "draw", "draw_2")
    np.testing.assert_allclose(run.correlation, np.einsum("cai,cbi->cab", x, x) / 16, atol=1e-5)
    np.testing.assert_allclose(
        run.replica_overlap[[0, 7]], (x[[0, 7]] * x[[1, 0]]).mean(-1), atol=1e-5
    )


@pytest.mark.parametrize("order", [3, 4])
def test_first_passage_sees_every_step(order):
    problem = attrs.evolve(PROBLEM, order=order)
    run = sample("first-passage", problem=problem, chains=32)
    passed = (abs(run.overlap) if order == 4 else run.overlap) > 0.7
    expected = run.time.where(passed).min("draw")
    assert 0 < passed.any("draw").sum() < 32
    np.testing.assert_allclose(run.first_passage, expected)
    np.testing.assert_allclose(
        sample("first-passage", problem=problem, chains=32, draws=0).first_passage, expected
    )


def test_first_passage_can_stop_a_run_and_then_says_so():
    stopped = sample(eg.statistic("first-passage", stop="any"), start=PROBLEM.planted)
    assert stopped.time.max() < 1
    assert (stopped.attrs["reads_planted"], sample("first-passage").attrs["reads_planted"]) == (
        1,
        0,
    )


@pytest.mark.parametrize(("beta", "pull", "heat"), [(0.4, 0.4, 1), (math.inf, 1, 0)])
def test_the_parts_of_the_drift(beta, pull, heat):
    run = sample("overlap-drift", beta=beta, draws=1).isel(draw=0)
    x, m = run.position.values.astype(float), run.overlap
    noise = PROBLEM.space.tangent(x, attrs.evolve(PROBLEM, snr=0).gradient(x))
    np.testing.assert_allclose(run.drift_signal, pull * 9 * m**2 * (1 - m**2), atol=1e-5)
    np.testing.assert_allclose(run.drift_entropy, -heat * 15 / 32 * m, atol=1e-5)
    np.testing.assert_allclose(run.drift_disorder, pull * noise @ PROBLEM.planted / 16, atol=1e-5)
