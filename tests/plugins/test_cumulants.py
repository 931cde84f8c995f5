import json
import os

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import xarray as xr

import ergodica as eg
from ergodica_plugins.hamiltonians.cumulant_tensors import rows_are_cheaper
from tests.support.mixtures import mixture
from tests.support.references import contracted, on_sphere

TABLE = mixture(["laplace", "exponential", "uniform", "student"], 2500, 0)[0] + 3
MOMENTS = {3: scipy.stats.skew, 4: scipy.stats.kurtosis}


def best(data, **options):
    return eg.recover(eg.hamiltonian("cumulant", data=data, **options), seed=0)


@pytest.mark.parametrize("order", [3, 4])
@pytest.mark.parametrize("route", ["packed", "rows"])
def test_both_routes_match_the_dense_cumulant(backend, order, route):
    problem = eg.hamiltonian("cumulant", data=TABLE, order=order, route=route)
    axes = xr.Dataset({"estimate": (("component", "site"), np.eye(4))})
    named = problem.annotate(axes)
    z = (named.scores * named.estimate.sum("site")).to_numpy()
    np.testing.assert_allclose(z.T @ z / len(z), np.eye(4), atol=1e-12)
    dense = np.einsum(*(item for axis in range(order) for item in (z, [9, axis]))) / len(z)
    if order == 4:
        pairs = np.multiply.outer(np.eye(4), np.eye(4))
        dense -= pairs + pairs.transpose(0, 2, 1, 3) + pairs.transpose(0, 3, 2, 1)
    np.testing.assert_allclose(problem.to_dense(), dense, atol=1e-11)
    x = on_sphere(np.random.default_rng(0), 70, 4)
    gradient = backend.to_numpy(problem.bind(backend).gradient(backend.asarray(x)))
    expected = order * problem.normalisation * contracted(dense, x)
    np.testing.assert_allclose(gradient, expected, atol=500 * np.finfo(backend.dtype).eps)


def test_the_cheaper_route():
    assert not rows_are_cheaper(n=24, rows=10**6, order=4)
    assert rows_are_cheaper(n=200, rows=1000, order=4)


@pytest.mark.parametrize("order", [3, 4])
@pytest.mark.parametrize(("seek", "sign"), [("maximum", 1), ("minimum", -1)])
def test_scores_loadings_and_eigenvalue_agree(order, seek, sign):
    found = best(TABLE, order=order, seek=seek)
    scores = (TABLE - TABLE.mean(axis=0)) @ found.loadings.to_numpy()
    np.testing.assert_allclose(found.scores, scores, atol=1e-10)
    assert [scores.std(), found.eigenvalue] == pytest.approx([1, MOMENTS[order](scores)])
    others = MOMENTS[order](TABLE @ np.random.default_rng(0).standard_normal((4, 200)))
    assert sign * found.eigenvalue > (sign * others).max()


@pytest.mark.parametrize(
    "table",
    [
        TABLE * [1e-200, 1, 1e200, 1e9] + [0, 1e7, 0, 0],
        np.column_stack([TABLE, np.full(len(TABLE), 0.1), TABLE[:, 0] - 2 * TABLE[:, 1]]),
        np.column_stack([TABLE + 100, TABLE.sum(axis=1) + 400]).astype(np.float32),
        np.column_stack([TABLE[:, :3], TABLE[:, 0] + 1e-4 * TABLE[:, 3]]),
    ],
    ids=["units", "constant and collinear", "collinear but for rounding", "nearly collinear"],
)
def test_the_answer_depends_only_on_the_span_of_the_columns(table):
    found, clean = best(table), best(TABLE)
    assert found.sizes["site"] == 4
    assert found.eigenvalue == pytest.approx(clean.eigenvalue.item(), rel=1e-5)
    centred = table - table.mean(axis=0, dtype=float)
    np.testing.assert_allclose(centred @ found.loadings.to_numpy(), found.scores, atol=1e-6)


def test_a_rounded_total_adds_no_direction_but_a_faint_source_does():
    table = np.column_stack([TABLE, TABLE.sum(axis=1)])
    assert best(table.round(3)).sizes["site"] == 4
    table[::10, -1] += 0.01
    assert best(table.round(3)).sizes["site"] == 5


def test_the_command_names_columns_and_records_its_input(command):
    frame = pd.DataFrame(TABLE, columns=["007", "=a/b", "\x1b[31mred", "outcome"])
    frame.assign(when="2024-01-31", same=1).to_csv("t.csv", sep=";", decimal=",", index=False)
    status, out, err = command(
        "recover cumulant --data t.csv --columns -outcome --seed 0 -o run.nc"
    )
    assert (status, err) == (0, "")
    assert "outcome (left out), when (not numbers), same (constant)" in out
    assert "\x1b" not in out
    run = eg.load("run.nc")
    assert run.column.values.tolist() == [*frame.columns[:3], "same"]
    assert run.eigenvalue == pytest.approx(best(TABLE[:, :3]).eigenvalue.item())
    record = json.loads(run.attrs["config"])["hamiltonian"]["parameters"]
    again = best(**record | {"data": record["data"]["path"]})
    xr.testing.assert_equal(again, run)
    assert again.attrs["config"] == run.attrs["config"] != best(TABLE).attrs["config"]


def test_an_index_labels_the_scores(tmp_path):
    days = pd.date_range("2020-01-01", periods=len(TABLE))
    eg.save(best(pd.DataFrame(TABLE, days)), tmp_path / "run.nc")
    np.testing.assert_array_equal(eg.load(tmp_path / "run.nc").scores.row, days)


@pytest.fixture
def ecg():
    """The foetal ECG recording of the DaISy collection (KU Leuven), at 250 Hz."""
    if not (path := os.environ.get("ERGODICA_FOETAL_ECG")):
        pytest.skip("Set ERGODICA_FOETAL_ECG to the path of foetal_ecg.dat.")
    return lambda **options: eg.hamiltonian("cumulant", data=path, **options)


@pytest.mark.parametrize(("order", "eigenvalue"), [(3, 4.5783), (4, 27.3533)])
def test_the_ecg_gives_its_highest_maximum(ecg, order, eigenvalue):
    problem = ecg(order=order)
    found = [eg.recover(problem, seed=seed).eigenvalue.item() for seed in range(20)]
    assert sum(abs(each - eigenvalue) < 5e-5 for each in found) >= 19


def test_the_ecg_holds_two_heartbeats(ecg):
    found = eg.decompose(ecg(), components=8, seed=0)
    lags, rates = np.arange(75, 250), []
    for power in found.scores.to_numpy().T ** 2:
        rates.append(60 * 250 / lags[np.argmax([power[lag:] @ power[:-lag] for lag in lags])])
    assert [rates[0], rates[3]] == pytest.approx([81, 134], abs=1.5)
    assert found.eigenvalue[3] == pytest.approx(6.78, abs=0.005)
