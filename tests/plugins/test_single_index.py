import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import hermite_e
from scipy import stats

import ergodica as eg
from tests.support.learning import HOST, at_overlap, context_of, inputs, model


def hinge(t):
    return np.maximum(t - 0.3, 0)


@pytest.mark.parametrize(
    ("link", "exponent", "even"),
    [
        *((f"hermite-{k}", k, k % 2 == 0) for k in (1, 2, 3, 4, 9, 16)),
        ("relu", 1, False),
        ("abs", 2, True),
        ("square", 2, True),
        ("tanh", 1, False),
        ("0,0,2,6", 2, False),
        (lambda t: t**3 - 3 * t, 3, False),
        (lambda t: abs(t) - t**2 / math.sqrt(math.tau), 4, True),
        (lambda t: hinge(t) - t * stats.norm.sf(0.3), 2, False),
    ],
)
def test_the_information_exponent(link, exponent, even):
    problem = model(link)
    assert (problem.information_exponent, problem.even) == (exponent, even)


@pytest.mark.parametrize(("link", "kink"), [("relu", 0), (hinge, 0.3)])
def test_the_coefficients_of_a_kink_are_exact(link, kink):
    density, tail = stats.norm.pdf(kink), stats.norm.sf(kink)
    exact = [density - kink * tail, tail, *density * hermite_e.hermevander(kink, 14)[0]]
    np.testing.assert_allclose(model(link).hermite_coefficients, exact, rtol=1e-8, atol=1e-10)


@given(st.lists(st.integers(-9, 9), min_size=2, max_size=8).filter(lambda c: any(c[1:])))
def test_coefficients_come_back_as_given(coefficients):
    found = model(coefficients).hermite_coefficients
    np.testing.assert_allclose(found, np.pad(coefficients, (0, 17 - len(coefficients))), atol=1e-9)


def test_relu_has_the_arc_cosine_landscape(backend):
    problem, m = model("relu"), np.array([-0.99, -0.4, 0, 0.2, 0.99])
    x, bound = backend.asarray(at_overlap(problem, m)), problem.bind(backend)
    slope = (np.pi - np.arccos(m)) / math.tau
    energy = np.sqrt(1 - m**2) / math.tau + m * slope
    np.testing.assert_allclose(backend.to_numpy(bound.energy(x)) / problem.n, energy, atol=1e-6)
    gradient = backend.to_numpy(bound.gradient(x))
    np.testing.assert_allclose(gradient, np.outer(slope, problem.planted), atol=1e-5)


def test_langevin_dynamics_has_the_gibbs_law_of_the_population():
    problem, beta, m = model("hermite-2", n=8), 0.3, np.linspace(-1, 1, 2001)
    schedule = eg.schedule("constant", beta=beta, time=0.1, warmup=8)
    squares = eg.sample(problem, schedule, chains=1000, draws=1, seed=0).overlap[:, -1] ** 2

    def z_score(beta):
        weights = np.exp(2 * beta * 8 * m**2) * (1 - m**2) ** 2.5
        return abs(squares.mean() - np.average(m**2, weights=weights)) / stats.sem(squares)

    assert z_score(beta) < 4 < z_score(beta / 2)


@pytest.mark.parametrize(
    ("link", "options", "smoothing"),
    [
        ("hermite-3", {}, 0),
        ("relu", {"noise": 0.5}, 0),
        ("tanh", {"noise": 0.5, "loss": "squared"}, 0),
        (hinge, {"loss": "squared"}, 0),
        ("hermite-3", {"loss": "squared"}, 1.0),
        ("abs", {"noise": 0.5}, 1.5),
    ],
)
def test_sample_gradients_have_the_populations_mean_and_noise(link, options, smoothing):
    problem, chains, count = model(link, **options), 200, 150 if smoothing else 600
    x, theory = at_overlap(problem, [0.6]), problem.theory(smoothing)
    rows, context = np.repeat(x, chains, axis=0), context_of(problem, chains)
    means = problem.sample_gradient(rows, range(count), context, smoothing)
    exact = problem.space.tangent(x, problem.gradient(x))[0]
    if smoothing:
        exact *= theory.drift(0.6) / problem.theory().drift(0.6)
    errors = stats.sem(means)
    assert (abs(means.mean(axis=0) - exact) < 4 * errors).all()
    assert (abs(means.mean(axis=0) - 1.5 * exact) > 4 * errors).any()
    # Across both x and the signal, the mean is zero and the variance is the theory's V.
    across = np.linalg.svd([x[0], problem.planted])[2][2:]
    noises = count / problem.n * np.mean((means @ across.T) ** 2, axis=1)
    assert abs(noises.mean() - theory.gradient_noise(0.6)) < 4 * stats.sem(noises)


@pytest.mark.parametrize(
    ("link", "sigma", "n"),
    [
        ("hermite-4", lambda t: (t**4 - 6 * t**2 + 3) / math.sqrt(24), 4),
        ("hermite-3", lambda t: (t**3 - 3 * t) / math.sqrt(6), 12),
        ("tanh", np.tanh, 12),
        ("abs", np.abs, 12),
    ],
)
def test_the_smoothed_gradient_is_an_average_over_directions(link, sigma, n):
    problem, radius = model(link, n=n), 1.5
    x, context = at_overlap(problem, [0.4]), context_of(problem, 1)
    w, z = x[0] / math.sqrt(n), inputs(context, range(1))[0, 0, :n]
    label, normals = sigma(z @ problem.planted / math.sqrt(n)), np.random.default_rng(0)
    normals, heading = normals.standard_normal((100_000, n)), z - (w @ z) * w

    def correlations(w):
        w = w / np.linalg.norm(w)
        u = normals - np.outer(normals @ w, w)
        u /= np.linalg.norm(u, axis=1, keepdims=True)
        return label * sigma((w + radius * u) @ z / math.hypot(1, radius))

    slopes = (correlations(w + 1e-5 * heading) - correlations(w - 1e-5 * heading)) / 2e-5

    def z_score(radius):
        gradient = problem.sample_gradient(x, range(1), context, radius)[0] / math.sqrt(n)
        return abs(gradient @ heading - slopes.mean()) / stats.sem(slopes)

    assert z_score(radius) < 4 < z_score(radius / 2)


def test_the_theory_matches_closed_forms():
    line, square, cube = (model(f"hermite-{k}", n=100).theory() for k in (1, 2, 3))
    times = np.linspace(0, 3, 7)
    np.testing.assert_allclose(line.overlap(times, -0.5), np.tanh(times - math.atanh(0.5)), 1e-6)
    assert line.overlap([0]).item() == pytest.approx(0.1)
    assert line.escape_time(-0.5, 0.5) == pytest.approx(2 * math.atanh(0.5), 1e-4)
    assert square.escape_time() == pytest.approx(math.log(99) / 4, 1e-4)
    assert cube.overlap(cube.escape_time(end=0.9)).item() == pytest.approx(0.9, 1e-3)
    assert square.escape_time(start=-0.1) == cube.escape_time(start=0) == math.inf
    np.testing.assert_allclose(cube.gradient_noise([0, 1]), [3, 93])
    assert cube.final_error(500) == pytest.approx(93 * 99 / (18 * (500 + 1000 * 93 / 9)))


def test_the_sample_exponents():
    models = [model(f"hermite-{k}") for k in range(1, 6)]
    assert [each.theory().sample_exponent for each in models] == [1, 1, 2, 3, 4]
    assert [each.theory(2).sample_exponent for each in models] == [1, 1, 1.5, 2, 2.5]


@pytest.mark.parametrize("k", [2, 3, 4, 5])
def test_the_default_rates_need_the_samples_that_the_exponents_say(k):
    def samples(n, smoothed):
        theory = model(f"hermite-{k}", n=n).theory(smoothed * n**0.25)
        return theory.escape_time() / theory.learning_rate(), theory.sample_exponent

    for smoothed in False, True:
        (few, exponent), (many, _) = samples(10**4, smoothed), samples(10**5, smoothed)
        assert math.log10(many / few) == pytest.approx(exponent, abs=0.15)


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("reLU", "no link called"),
        ("hermite-0", "no link called"),
        ("hermite-17", "no link called"),
        (None, "link must be"),
        ([1], "2 to 17"),
        ([1, 0, 0], "constant"),
        ([0, 0], "zero"),
        ([0, math.nan], "finite"),
        (np.sign, "jumps"),
        (lambda t: (t > 0.7) * 1.0, "near 0.7"),
        (lambda t: np.sqrt(abs(t)), "steep"),
        (lambda t: np.tanh(t.astype(np.float32)), "float64"),
        (np.log, "NaN or infinite"),
        (math.tanh, "NumPy array"),
        (lambda t: t * 1j, "real numbers"),
        (np.sum, "keep the shape"),
        (lambda t: np.sin(40 * t), "too fast|constant"),
    ],
)
def test_a_bad_link_is_refused(link, message):
    with pytest.raises(eg.SettingError, match=message):
        model(link)


def test_the_theory_refuses_what_has_no_answer():
    theory = model("relu").theory()
    for call in (
        lambda: theory.overlap([-1]),
        lambda: theory.overlap([1], start=2),
        lambda: theory.escape_time(end=1),
        lambda: theory.drift(math.nan),
        lambda: model("relu").theory(-1),
        lambda: model("hermite-4", n=4).theory(2).learning_rate(),
    ):
        with pytest.raises(eg.SettingError):
            call()


def test_the_test_error_is_half_the_squared_residual():
    problem = model("hermite-1", noise=0.5)
    x, context = at_overlap(problem, [1, 0.5, -1]), context_of(problem, 3, HOST)
    errors = problem.sample_error(x, range(50_000), context)
    # Each residual is normal, so the mean of its square has a relative error of √(2/count).
    np.testing.assert_allclose(errors, [0.125, 0.625, 2.125], rtol=4 * math.sqrt(2 / 50_000))
