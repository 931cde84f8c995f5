import numpy as np
import pytest
from scipy import stats

import ergodica as eg
from tests.support.learning import model


@pytest.mark.parametrize("smoothing", [0, 1])
def test_sgd_tracks_the_ode_more_closely_as_the_rate_shrinks(smoothing):
    problem = model("hermite-3", n=32)
    theory, distances = problem.theory(smoothing), []
    duration = theory.escape_time(0.3, 0.9)
    for samples in 16_000, 64_000, 256_000:
        schedule = eg.schedule(
            "smoothed-sgd",
            smoothing=smoothing,
            learning_rate=duration / samples,
            samples=samples,
            final_samples=0,
            start_overlap=0.3,
        )
        run = eg.sample(problem, schedule, chains=32, draws=50, seed=0)
        distances.append(abs(run.overlap - theory.overlap(run.time, 0.3)).max("draw"))
    means, errors = np.mean(distances, axis=1), stats.sem(distances, axis=1)
    assert (-np.diff(means) > 2 * np.hypot(errors[1:], errors[:-1])).all()
    assert means[-1] < 0.05
    assert abs(run.overlap - theory.overlap(0.7 * run.time, 0.3)).max("draw").mean() > 0.15


@pytest.mark.parametrize(
    ("link", "options", "batch"),
    [("hermite-2", {}, 1), ("relu", {"noise": 1}, 8), ("tanh", {"noise": 1, "loss": "squared"}, 1)],
)
def test_the_last_stage_has_the_predicted_error(link, options, batch):
    problem = model(link, n=16, **options)
    theory = problem.theory()
    samples = batch * round(40 * theory.decay(batch))
    schedule = eg.schedule(
        "online-sgd", samples=samples, final_samples=samples, batch=batch, start_overlap=0.95
    )
    run = eg.sample(problem, schedule, chains=32, draws=4, seed=0).isel(draw=[0, -1])
    ratios = (1 - run.overlap) / theory.final_error(run.samples, batch)
    assert (abs(ratios.mean("chain") - 1) < 4 * stats.sem(ratios)).all()
    assert (abs(ratios.mean("chain") - 2) > 4 * stats.sem(ratios)).all()


def test_smoothing_recovers_with_samples_that_leave_plain_sgd_at_the_equator():
    problem, options = model("hermite-4", n=64), {"samples": 400_000, "start_overlap": "theorem"}
    plain, smoothed = (
        eg.sample(problem, eg.schedule(method, **options), chains=8, seed=0)
        for method in ("online-sgd", "smoothed-sgd")
    )
    assert plain.samples[-1] == smoothed.samples[-1]
    assert abs(plain.overlap).max() < 3 / 8  # Three standard deviations of a uniform point's.
    assert abs(smoothed.overlap[:, -1]).median() > 0.97


@pytest.mark.parametrize("method", ["online-sgd", "smoothed-sgd"])
@pytest.mark.parametrize(
    ("link", "options"),
    [
        ("hermite-3", {}),
        ("abs", {"noise": 0.5}),
        ("relu", {"loss": "squared"}),
        ([0, 0, 2, 6], {}),
        (lambda t: 1e4 * np.sin(2 * t), {}),
    ],
)
def test_the_defaults_recover_from_uniform_starts(method, link, options):
    assert eg.recover(model(link, n=12, **options), method, seed=0).estimate_overlap > 0.99


def test_a_few_dimensions_get_a_narrower_average():
    assert eg.recover(model("hermite-4", n=4), seed=0).estimate_overlap > 0.99


def test_a_batch_beyond_any_need_stays_stable():
    schedule = eg.schedule("online-sgd", batch=2000)
    assert eg.recover(model("tanh"), schedule, chains=2, seed=0).estimate_overlap > 0.99
