"""Components of tables, against the true sources and scikit-learn's FastICA."""

import numpy as np
import pytest
from sklearn import datasets

import ergodica as eg
from tests.benchmarks.ica import BUNDLED, fastica, leading, ours
from tests.support.mixtures import amari, mixture


@pytest.mark.parametrize(
    "laws", [["laplace"] * 4, ["uniform"] * 4, ["exponential", "binary", "laplace", "uniform"]]
)
def test_sources_come_apart(laws):
    for seed in range(3):
        table, mixing = mixture(laws, 10**4, seed)
        assert amari(ours(table, seed) @ mixing) < 0.04 < 0.2 < amari(mixing)
        # Both end at the same optimum, which FastICA finds to its tolerance of 1e-4.
        rival = amari(fastica(table, seed, "parallel") @ mixing)
        assert amari(ours(table, seed, joint=True) @ mixing) < rival + 5e-4


def test_maxima_alone_do_not_separate_light_tails():
    table, mixing = mixture(["uniform"] * 4, 10**4, 0)
    found = eg.decompose(eg.hamiltonian("cumulant", data=table, seek="maximum"), 4, seed=0)
    assert amari(found.loadings.to_numpy() @ mixing) > 0.2


@pytest.mark.parametrize("name", BUNDLED)
def test_the_leading_kurtosis_is_never_below_that_of_fastica(name):
    table = getattr(datasets, f"load_{name}")().data
    found = eg.decompose(eg.hamiltonian("cumulant", data=table), 1, seed=0).eigenvalue.item()
    table = table[:, np.ptp(table, axis=0) > 0]
    assert found >= leading(table, fastica(table, 0, "deflation")) * (1 - 1e-7)
