import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ergodica as eg
from ergodica.noise import philox

STREAM = eg.Stream(7, ("test",))
FAST = eg.backend("numpy", dtype="float64")


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [  # Random123's known answers for Philox4x32-10.
        ([0] * 4, (0, 0), [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        ([2**32 - 1] * 4, (2**32 - 1,) * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
            (0xA4093822, 0x299F31D0),
            [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
        ),
    ],
)
def test_known_answers(counter, key, expected):
    assert np.ravel(philox(key, np.array(counter, np.uint64)[:, None])).tolist() == expected


@given(st.integers(0, 2**62), st.integers(1, 5), st.integers(1, 70), st.integers(1, 2100))
def test_kernels_match_the_definition(first, steps, chains, n):
    arguments = STREAM, range(first, first + steps), min(chains, 4000 // n), n
    np.testing.assert_allclose(
        FAST.normal(*arguments), eg.Backend.normal(FAST, *arguments), atol=3e-6
    )
    np.testing.assert_array_equal(FAST.uniform(*arguments), eg.Backend.uniform(FAST, *arguments))


def test_entries_are_addressed_by_64_bit_ranks(backend):
    ranks = np.array([[0, 5], [2**32 + 5, 2**40]])
    found = backend.to_numpy(backend.normal_at(STREAM, backend.asarray(ranks)))
    expected = [FAST.normal(STREAM, range(rank, rank + 1), 1, 1).item() for rank in ranks.ravel()]
    np.testing.assert_allclose(found.ravel(), expected, atol=3e-6)
    assert len(set(expected)) == 4


def test_a_number_depends_only_on_its_address(backend):
    whole = backend.to_numpy(backend.normal(STREAM, range(10), 9, 11))
    part = backend.to_numpy(backend.normal(STREAM, range(4, 7), 3, 6))
    np.testing.assert_array_equal(part, whole[4:7, :3, :6])


def test_laws():
    normals = FAST.normal(STREAM, range(100), 50, 200).ravel()
    assert stats.kstest(normals, "norm").pvalue > 1e-3
    assert stats.kstest(1.02 * normals, "norm").pvalue < 1e-3
    assert stats.kstest(FAST.uniform(STREAM, range(100), 50, 200).ravel(), "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    "other", [STREAM.child("x"), eg.Stream(8, ("test",)), eg.Stream(7 + 2**32, ("test",))]
)
def test_streams_are_independent(other):
    a, b = (FAST.normal(stream, range(1), 1, 40_000).ravel() for stream in (STREAM, other))
    assert abs(a @ b) < 4 * np.sqrt(a.size)
