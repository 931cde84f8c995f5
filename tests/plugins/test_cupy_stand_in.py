"""The stand-in is worth something only if it is as strict as CuPy, and offers no more."""

import importlib.util
import json
import subprocess
import sys

import numpy as np
import pytest

from tests.support.cupy_stand_in import arrays, cublas, devices
from tests.support.cupy_stand_in.modules import MODULES
from tests.support.tools import require

cupy = MODULES["cupy"]
REVERSE = """
extern "C" __global__ void reverse(float* x, long long waiting) {
    __shared__ float seen[4];
    seen[threadIdx.x] = x[threadIdx.x];
    if (threadIdx.x < waiting) __syncthreads();
    x[threadIdx.x] = seen[3 - threadIdx.x];
}"""
# Prints the names that CuPy lacks, or gives another value. Without CUDA's libraries, cuBLAS's
# names cannot be loaded, and cuSOLVER stands for none.
COMPARE = """
import json, operator, sys, cupy, cupyx, types
root = types.SimpleNamespace(cupy=cupy, cupyx=cupyx)
for path, value in json.load(sys.stdin).items():
    try:
        found = operator.attrgetter(path)(root)
        assert value is None or found == value
    except ImportError:
        assert path.startswith(("cupy.cuda.cublas", "cupy.cuda.cusolver"))
    except (AttributeError, AssertionError):
        print(path)
"""


def test_it_offers_no_name_that_cupy_lacks():
    require(importlib.util.find_spec("cupy"), "CuPy, but no GPU")
    classes = {
        "cupy.ndarray": arrays.ndarray,
        "cupy.RawModule": cupy.RawModule,
        "cupy.cuda.Device": devices.Device,
        "cupy.cuda.MemoryPool": devices.MemoryPool,
    }
    ours = {"__weakref__", "__dict__", "__firstlineno__", "__static_attributes__"}
    names = {
        f"{path}.{name}": value if type(value) is int else None
        for path, holder in (MODULES | classes).items()
        for name, value in vars(holder).items()
        if name not in ours and (name.startswith("__") or not name.startswith("_"))
    }
    asked = json.dumps(names | {"cupy.imaginary": None})
    lacking = subprocess.check_output([sys.executable, "-c", COMPARE], input=asked, text=True)
    assert lacking.split() == ["cupy.imaginary"]


@pytest.mark.parametrize(
    "misuse",
    [
        np.asarray,
        np.sqrt,
        lambda x: x + np.ones(3),
        lambda x: np.ones(3) * x,
        lambda x: np.ones(3)[cupy.arange(3)],
        lambda x: cupy.concatenate([x, np.ones(3)]),
        lambda x: x.__setitem__(slice(None), np.ones(3)),
        lambda x: range(cupy.arange(3)[1]),
    ],
)
def test_it_keeps_host_and_device_apart(misuse):
    with pytest.raises(TypeError):
        misuse(cupy.ones(3))


def test_it_keeps_devices_apart(machine):
    with cupy.cuda.Device(1):
        x = cupy.ones(3)
    with pytest.raises(ValueError, match="device 1"):
        x + 1


def test_a_launch_checks_its_arguments_and_barriers(machine):
    reverse, x = cupy.RawModule(REVERSE).get_function("reverse"), cupy.arange(4, dtype="float32")
    strided = cupy.zeros(8, "float32")[::2]
    for wrong in (x,), (x, 4.0), (x, np.int32(4)), (x.get(), 4), (x.astype(float), 4), (strided, 4):
        with pytest.raises(TypeError):
            reverse((1,), (4,), wrong)
    with pytest.raises(RuntimeError, match="missed a barrier"):
        reverse((1,), (4,), (x.copy(), 2))
    reverse((1,), (4,), (x, 4))
    assert x.tolist() == [3, 2, 1, 0]
    reverse((1,), (4,), (racing := x + 10, 0))
    assert racing.tolist() != [10, 11, 12, 13]


def test_its_cublas_is_column_major():
    a, b, c = np.arange(6.0).reshape(3, 2), np.arange(12.0).reshape(4, 3), np.ones((4, 2))
    one, handle = np.ones(1), devices.Device().cublas_handle
    at = [each.ctypes.data for each in (one, a, b, c)]
    cublas.gemm_ex(
        handle, 0, 0, 2, 4, 3, at[0], at[1], 1, 2, at[2], 1, 3, at[0], at[3], 1, 2, 70, -1
    )
    np.testing.assert_array_equal(c.T, a.T @ b.T + 1)
