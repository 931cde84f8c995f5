"""The GPU backend's results. These run on the stand-in, and with --gpu on the real thing."""

import math

import numpy as np
import pytest
import xarray as xr

import ergodica as eg
from ergodica_plugins.backends.cuda import contraction
from tests.support.models import Diagonal, Field
from tests.support.references import contracted, cosine, on_sphere, symmetrised

pytestmark = pytest.mark.usefixtures("cupy")
DTYPES = pytest.mark.parametrize("dtype", ["float32", "float64"])
STREAM = eg.Stream(7, ("test",))


@pytest.fixture
def small_parts(monkeypatch):
    """Divide small tensors as finely as large ones are divided."""
    monkeypatch.setattr(contraction, "_LAUNCH_COST", 64)
    monkeypatch.setattr(contraction, "_SWEEP_BLOCKS", 5)
    monkeypatch.setattr(contraction, "_WORKSPACE", 10_000)
    monkeypatch.setattr(contraction.CudaContraction, "block", 3000)


def error_of(backend, tensor, x, expected):
    found = backend.to_numpy(tensor.contract(backend.asarray(x)))
    return abs(found - expected).max() / abs(expected).max()


@DTYPES
@pytest.mark.parametrize(("order", "n"), [(2, 131), (3, 37), (4, 15), (5, 9), (6, 7)])
def test_contraction_matches_the_dense_tensor(small_parts, dtype, order, n):
    rng, backend = np.random.default_rng(0), eg.backend("cupy", dtype=dtype)
    dense = rng.standard_normal((n,) * order)
    tensor, x = eg.SymmetricTensor.from_dense(dense).bind(backend), rng.standard_normal((100, n))
    unfolded, expected = symmetrised(dense).reshape(n, -1), []
    for partial, row in zip(x @ unfolded, x, strict=True):
        for _ in range(order - 2):
            partial = row @ partial.reshape(n, -1)
        expected.append(partial)
    for chains in 1, 2, 3, 4, 5, 8, 9, 33, 100:
        error = error_of(backend, tensor, x[:chains], np.array(expected[:chains]))
        assert error < 100 * np.finfo(dtype).eps
    assert error_of(backend, tensor, x[:1], contracted(dense, x[:1])) > 0.01


def test_random_shapes_and_memory_orders(small_parts, cupy):
    rng, backend = np.random.default_rng(0), eg.backend("cupy", dtype="float64")
    for seed in range(25):
        order, chains = int(rng.integers(2, 6)), rng.choice([1, 3, 6, 17, 70])
        n = int(rng.integers(2, 2 + 3000 ** (1 / order)))
        tensor, x = eg.SymmetricTensor.gaussian(n, order, seed), rng.standard_normal((n, chains))
        found = tensor.bind(backend).contract(cupy.asarray(x).T).get()
        np.testing.assert_allclose(found, tensor.contract(x.T), atol=1e-5 * abs(found).max())


def test_tf32_rounds_its_own_products_alone():
    tensor, x = eg.SymmetricTensor.gaussian(64, 3, 0), on_sphere(np.random.default_rng(0), 64, 64)
    fast, full = (eg.backend("cupy", precision=each) for each in ("tf32", "full"))
    assert 1e-5 < error_of(fast, tensor.bind(fast), x, tensor.contract(x)) < 3e-3
    assert error_of(full, tensor.bind(full), x, tensor.contract(x)) < 1e-5


def test_an_ascent_in_tf32_knows_when_to_stop():
    problem, method = (
        eg.hamiltonian("tensor-pca", n=20, snr=30, seed=1),
        eg.schedule("anneal", steps=100),
    )
    backend = eg.backend("cupy", precision="tf32")
    found = eg.recover(problem, method, chains=12, seed=0, backend=backend)
    assert found.estimate_overlap > 0.99
    assert found.gradient_calls < 12 * 400


@DTYPES
@pytest.mark.parametrize("first", [0, 2**32 - 2, 2**62])
def test_noise_matches_the_definition(dtype, first):
    backend, host = eg.backend("cupy", dtype=dtype), eg.backend("numpy", dtype=dtype)
    for chains, n in (1, 1), (3, 6), (70, 131):
        arguments = STREAM, range(first, first + 3), chains, n
        for law, tolerance in (True, 8 * np.finfo(dtype).eps), (False, 0):
            found = (backend.normal if law else backend.uniform)(*arguments).get()
            expected = (eg.Backend.normal if law else eg.Backend.uniform)(host, *arguments)
            np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize("n", [2, 37, 700])
@pytest.mark.parametrize("weights", [(0.3, -1.0, 0.5), (0.0, 0.0, 0.0), (2,), (0.1, "by chain")])
def test_the_fused_step_is_the_shared_one(n, weights):
    rng, backend = np.random.default_rng(n), eg.backend("cupy", dtype="float64")
    x, vectors = on_sphere(rng, 3, n), [rng.standard_normal((n, 3)) for _ in weights]
    weights = [rng.random((3, 1)) if weight == "by chain" else weight for weight in weights]
    expected = eg.Backend.glide(eg.backend("numpy"), x, weights, [each.T for each in vectors])
    weights = [backend.asarray(weight) if np.ndim(weight) else weight for weight in weights]
    found = backend.glide(backend.asarray(x), weights, [backend.asarray(v).T for v in vectors])
    np.testing.assert_allclose(found.get(), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("order", "n", "chains", "dtype"), [(3, 40, 16, "float32"), (4, 11, 2, "float64")]
)
def test_a_seed_gives_the_cpus_trajectory_and_repeats_exactly(order, n, chains, dtype):
    problem = eg.hamiltonian("tensor-pca", n=n, order=order, snr=2, seed=0)

    def run(name, seed=0):
        schedule, backend = (
            eg.schedule("constant", beta=0.3, steps=50),
            eg.backend(name, dtype=dtype),
        )
        keywords = {"statistics": ["position"], "chains": chains, "seed": seed, "backend": backend}
        return eg.sample(problem, schedule, **keywords)

    found = run("cupy")
    assert found.sizes["draw"] == 50
    np.testing.assert_allclose(found.position, run("numpy").position, atol=1e-3, rtol=0)
    assert abs(found.position - run("numpy", seed=1).position).max() > 1
    xr.testing.assert_equal(found, run("cupy"))


@pytest.mark.parametrize("name", ["cupy", "numpy"])
def test_a_users_arrays_may_be_on_the_gpu(cupy, name):
    direction, keywords = np.linspace(1, 2, 9), {"chains": 4, "seed": 0, "backend": name}
    found = eg.recover(Field(cupy.asarray(direction)), start=cupy.asarray(-direction), **keywords)
    assert cosine(found.estimate, direction) > 0.9999
    assert Diagonal(cupy.asarray(direction)).even
    found = eg.recover(eg.hamiltonian("tensor", data=cupy.asarray(np.diag(direction))), **keywords)
    assert found.eigenvalue == pytest.approx(2, rel=1e-4)
    flat = eg.sample(Field(cupy.zeros(9)), eg.schedule("constant", beta=1, steps=2), **keywords)
    assert flat.attrs["gradient_scale"] == 1


def test_host_arrays_of_any_layout_reach_the_device(cupy):
    backend, matrix = eg.backend("cupy"), np.arange(12.0).reshape(3, 4)
    for values in matrix.T, matrix[::-1, ::2], np.broadcast_to(0.5, (2, 2)), [[1.5]], math.pi:
        found = backend.asarray(values)
        assert isinstance(found, cupy.ndarray)
        np.testing.assert_array_equal(found.get(), np.float32(values), strict=True)
    assert backend.asarray(np.arange(3)).dtype == np.int64
    assert backend.asarray(cupy.asarray(matrix)).dtype == np.float32


def test_what_cannot_fit_is_refused():
    with pytest.raises(eg.CapacityError, match=r"needs .* GB.*Lower n"):
        eg.recover(eg.hamiltonian("tensor-pca", n=20_000, snr=1), backend="cupy")
    backend = eg.backend("cupy")
    with pytest.raises(eg.CapacityError, match=r"GPU 0 is full.*Lower n"), backend.running():
        backend.zeros(1 << 40)


def test_the_command(command):
    words = "recover tensor-pca --n 12 --snr 4 --seed 1 --chains 10 -o {0}.nc --backend {0}"
    assert command(words.format("cupy") + " --device 0 --dtype float64")[0] == 0
    assert command(words.format("numpy"))[0] == 0
    np.testing.assert_allclose(eg.load("cupy.nc").estimate, eg.load("numpy.nc").estimate, atol=1e-3)
    assert "[can run here]" in next(s for s in command("plugins")[1].split("\n") if "cupy" in s)
