"""CUDA source, compiled by g++ under the shim. Unlike CuPy, a launch checks its arguments."""

import ctypes
import functools
import math
import re
import subprocess
import tempfile
import threading
from pathlib import Path

import numpy as np

from tests.support.cupy_stand_in import devices
from tests.support.cupy_stand_in.arrays import memory_of, ndarray

_SHIM = Path(__file__).with_name("shim.hpp")
_SIGNATURE = re.compile(r"__global__ void\s+(?:__launch_bounds__\(.*?\)\s+)?(\w+)\((.*?)\)", re.S)
_TYPES = {"float": np.float32, "double": np.float64, "long long": np.int64, "int": np.int32}
_ONE_AT_A_TIME = threading.Lock()  # The shim's state is global.


class RawModule:
    def __init__(self, code):
        self._code = code

    def get_function(self, name):
        library, signatures = _compiled(self._code)
        return functools.partial(_launch, name, library[f"launch_{name}"], signatures[name])


@functools.cache
def _compiled(code):
    """The library, and the C types of each kernel's parameters."""
    aliases = {new: old for old, new in re.findall(r"typedef (\w+) (\w+);", code)}
    signatures, text = {}, f'#include "{_SHIM}"\n{code}\n'
    for name, parameters in _SIGNATURE.findall(code):
        words = [re.findall(r"\w+|\*", each)[:-1] for each in parameters.split(",")]
        signatures[name] = types = [
            " ".join(aliases.get(w, w) for w in each if w not in ("const", "__restrict__"))
            for each in words
        ]
        values = ", ".join(
            f"({t})a[{i}]" if "*" in t else f"*({t}*)a[{i}]" for i, t in enumerate(types)
        )
        text += f"""extern "C" int launch_{name}(const unsigned* shape, void** values) {{
            return shim::launch([](void** a) {{ {name}({values}); }}, shape, values); }}\n"""
    with tempfile.TemporaryDirectory() as folder:
        command = ["g++", "-O1", "-shared", "-fPIC", "-xc++", "-", "-o", f"{folder}/kernels.so"]
        subprocess.run(command, input=text, text=True, check=True)
        return ctypes.CDLL(command[-1]), signatures


def _launch(name, function, types, grid, block, arguments):
    if not all(type(each) is tuple for each in (grid, block, arguments)):
        raise TypeError("The grid, the block and the arguments must be tuples.")
    shape = (*grid, 1)[:2] + (*block, 1)[:2]
    if min(shape) < 1 or shape[0] >= 2**31 or shape[1] >= 2**16 or math.prod(block) > 1024:
        raise ValueError(f"CUDA cannot launch the grid {grid} of blocks {block}.")
    if len(arguments) != len(types):
        raise TypeError(f"{name} takes {len(types)} arguments, not {len(arguments)}.")
    held = list(map(_argument, arguments, types))
    addresses = (ctypes.c_void_p * len(held))(*(each.ctypes.data for each in held))
    devices.machine.counts[name] += 1
    with _ONE_AT_A_TIME:
        if not function((ctypes.c_uint * 4)(*shape), addresses):
            raise RuntimeError(f"Some threads of {name} missed a barrier.")


def _argument(value, c_type):
    memory = np.asarray(memory_of(value))  # Python's numbers become int64 and float64, as in CuPy.
    if isinstance(value, ndarray) != ("*" in c_type) or memory.dtype != _TYPES[c_type.strip(" *")]:
        raise TypeError(f"A kernel got {type(value).__name__} of {memory.dtype} for {c_type}.")
    if not memory.flags.c_contiguous:
        raise TypeError("A kernel ignores strides.")
    return memory
