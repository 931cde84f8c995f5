import errno
import json
import os

import numpy as np
import pytest
import xarray as xr

import ergodica as eg
from tests.support.models import Field, Listed


@pytest.fixture(scope="module")
def found():
    return eg.recover(eg.hamiltonian("tensor-pca", n=9, snr=3, seed=1), chains=4, seed=2**70)


def config(problem, schedule=None):
    run = eg.sample(problem, schedule or eg.schedule("constant", beta=np.inf, steps=1), seed=0)
    return json.loads(run.attrs["config"], parse_constant=pytest.fail)


def test_a_file_holds_the_whole_result_and_opens_in_plain_xarray(found, tmp_path):
    eg.save(found, tmp_path / "run.nc")
    xr.testing.assert_identical(eg.load(tmp_path / "run.nc"), found)
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "run.nc"), found)
    eg.save(eg.load(tmp_path / "run.nc").isel(draw=slice(0)), tmp_path / "run.nc")
    assert eg.load(tmp_path / "run.nc").sizes["draw"] == 0


def test_a_failed_write_leaves_the_old_file_and_no_litter(found, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    eg.save(found, path := tmp_path / "run.nc")
    with pytest.raises(eg.DataError, match="as netCDF"):
        eg.save(found.assign_attrs(note={}), path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(eg.DataError, match="No space left"):
        eg.save(found.isel(chain=[0]), path)
    xr.testing.assert_identical(eg.load(path), found)
    assert list(tmp_path.iterdir()) == [path]


def test_files_that_are_not_results(found, tmp_path):
    eg.save(found, tmp_path / "whole.nc")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "whole.nc").read_bytes()[:3000])
    (tmp_path / "text.nc").write_text("hello")
    eg.save(found.drop_attrs(), tmp_path / "other.nc")
    eg.save(found.assign_attrs(format_version=99), tmp_path / "new.nc")
    causes = {
        "cut": "damaged",
        "text": "not a netCDF",
        "other": "not an Ergodica",
        "new": "Upgrade",
    }
    for name, cause in (causes | {"absent": "No such file"}).items():
        with pytest.raises(eg.DataError, match=cause):
            eg.load(tmp_path / f"{name}.nc")


def test_the_config_names_every_component(found):
    recorded = json.loads(found.attrs["config"])
    assert recorded["seed"] == 2**70
    assert recorded["schedule"]["name"] == "auto"
    rebuilt = eg.hamiltonian(
        recorded["hamiltonian"]["name"], **recorded["hamiltonian"]["parameters"]
    )
    xr.testing.assert_equal(eg.recover(rebuilt, chains=4, seed=2**70), found)


def test_arrays_are_recorded_by_hash_and_path(tmp_path):
    np.save(tmp_path / "y.npy", dense := np.arange(8.0).reshape(2, 2, 2))
    stored, same, other = (
        config(eg.hamiltonian("tensor", data=data))["hamiltonian"]["parameters"]["data"]
        for data in (tmp_path / "y.npy", dense, dense + 1)
    )
    assert stored["path"] == str(tmp_path / "y.npy")
    assert stored["sha256"] == same["sha256"] != other["sha256"]
    assert config(Field(np.ones(3))) == config(Field(np.ones(3))) != config(Field(np.arange(3.0)))


SOURCE = """
STRENGTH = 2.0
def helper(x): return STRENGTH * x
class Mine(Field):
    def gradient(self, x): return helper(x) + 1
"""


@pytest.mark.parametrize(("old", "new"), [("2.0", "3.0"), ("* x", "* x * x"), ("+ 1", "- 1")])
def test_edited_code_is_never_taken_for_the_old(old, new):
    def defined(source):
        exec(source, names := {"Field": Field, "__name__": "notebook"})
        return config(names["Mine"](np.ones(3)))

    assert defined(SOURCE) == defined(SOURCE) != defined(SOURCE.replace(old, new))


def test_a_function_is_recorded_with_what_it_closes_over():
    def rising(rate):
        return config(Field(np.ones(3)), Listed([eg.Stage("a", lambda t: rate * t, steps=2)]))

    assert rising(1.0) == rising(1.0) != rising(2.0)
