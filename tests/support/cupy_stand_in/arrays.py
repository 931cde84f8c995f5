"""Arrays that belong to a device, and meet NumPy's only through explicit transfers."""

import math
import types

import numpy as np

from tests.support.cupy_stand_in import devices

_BINARY = "add sub mul truediv floordiv mod pow and or xor lshift rshift matmul"
_OPERATORS = "eq ne lt le gt ge neg pos abs invert"
_METHODS = "all any argmax argmin astype clip copy max mean min ravel reshape sum transpose"


class ndarray:  # noqa: N801
    __array_ufunc__ = __hash__ = None

    def __init__(self, memory, device=None):
        if memory.dtype.kind not in "biufc":
            raise ValueError(f"Unsupported dtype {memory.dtype}")
        self._memory, self._id = memory, devices.current.id if device is None else device

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def get(self):
        devices.machine.counts["downloads"] += 1
        return self._memory.copy()

    def __len__(self):
        return len(self._memory)

    def __iter__(self):
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key):
        parts = key if isinstance(key, tuple) else (key,)
        if any(isinstance(part, ndarray | np.ndarray | list) for part in parts):
            return ndarray(np.asarray(memory_of(self)[_index(parts)]))
        return ndarray(self._memory[parts if ... in parts else (*parts, ...)], self._id)

    def __setitem__(self, key, value):
        memory_of(self)[_index(key if isinstance(key, tuple) else (key,))] = memory_of(value)

    @property
    def device(self):
        return devices.Device(self._id)

    @property
    def data(self):
        return types.SimpleNamespace(ptr=memory_of(self).ctypes.data)

    @property
    def __cuda_array_interface__(self):
        return self._memory.__array_interface__


def memory_of(value):
    """What NumPy should see in place of an operand."""
    if isinstance(value, ndarray):
        if value._id != devices.current.id:
            raise ValueError(f"The array is on device {value._id}, which is not the current one.")
        return value._memory
    if isinstance(value, np.ndarray):
        raise TypeError(f"Unsupported type {type(value)}")
    return type(value)(map(memory_of, value)) if type(value) in (tuple, list) else value


def on_device(function, waits=False):
    """A NumPy function as CuPy has it: device arrays in and out, and never a scalar out."""

    def call(*arguments, **keywords):
        devices.machine.counts["downloads"] += waits
        keywords = {name: memory_of(value) for name, value in keywords.items()}
        with np.errstate(all="ignore"):
            return _wrapped(function(*map(memory_of, arguments), **keywords))

    return call


def asarray(values, dtype=None, order="K", *, copy=None):
    if not isinstance(values, ndarray):
        devices.machine.counts["uploads"] += 1
        return ndarray(np.array(values, dtype, order=order))
    moves = values._id != devices.current.id
    memory = np.array(values._memory, dtype, order=order, copy=moves or copy)
    return values if memory is values._memory else ndarray(memory)


def asnumpy(array):
    return np.asarray(array.get() if isinstance(array, ndarray) else array, order="C")


def zeros(shape, dtype=float):
    size = int(math.prod(np.atleast_1d(shape))) * np.dtype(dtype).itemsize
    if size > devices.machine.free:
        raise devices.OutOfMemoryError(f"Out of memory allocating {size:,} bytes.")
    return ndarray(np.zeros(shape, dtype))


def empty(shape, dtype=float):
    """Every bit is set, so a real number that nothing writes is NaN."""
    array = zeros(shape, dtype)
    array._memory.reshape(-1).view(np.uint8)[:] = 255
    return array


def _wrapped(result):
    if isinstance(result, tuple | list):
        return tuple(map(_wrapped, result))
    return ndarray(np.asarray(result)) if isinstance(result, np.ndarray | np.generic) else result


def _index(parts):
    devices.machine.counts["uploads"] += sum(isinstance(part, np.ndarray | list) for part in parts)
    parts = tuple(memory_of(part) if isinstance(part, ndarray) else part for part in parts)
    # The host must learn how many entries a mask picks.
    devices.machine.counts["downloads"] += sum(getattr(p, "dtype", None) == np.bool for p in parts)
    return parts


def _in_place(name):
    def update(self, other):
        on_device(getattr(np.ndarray, name))(self, other)
        return self

    return update


for _name in [*_OPERATORS.split(), *(r + op for op in _BINARY.split() for r in ("", "r"))]:
    setattr(ndarray, f"__{_name}__", on_device(getattr(np.ndarray, f"__{_name}__")))
for _name in _BINARY.split()[:-1]:
    setattr(ndarray, f"__i{_name}__", _in_place(f"__i{_name}__"))
for _name in _METHODS.split():
    setattr(ndarray, _name, on_device(getattr(np.ndarray, _name)))
for _name in "shape", "ndim", "size", "dtype", "itemsize", "nbytes", "flags":
    setattr(ndarray, _name, property(lambda self, name=_name: getattr(self._memory, name)))
for _name in "T", "mT":
    setattr(
        ndarray, _name, property(lambda a, name=_name: ndarray(getattr(a._memory, name), a._id))
    )
for _name in "__bool__", "__int__", "__float__", "item", "tolist":
    setattr(ndarray, _name, lambda self, name=_name: getattr(self.get(), name)())
