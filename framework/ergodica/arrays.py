"""The array vocabulary that every backend shares."""

from types import ModuleType
from typing import Any, TypeAlias

import array_api_compat
import numpy as np

Array: TypeAlias = Any
"""An array of any library that array-api-compat supports."""

State: TypeAlias = dict[str, Any]
"""What a component carries from step to step: a flat mapping of arrays and Python numbers."""

_NAMESPACES: dict[type, ModuleType] = {}


def array_namespace(array: Array) -> Any:
    """The array-API namespace of an array. Steps call this, so it is a look-up by type."""
    if type(array) not in _NAMESPACES:
        _NAMESPACES[type(array)] = array_api_compat.array_namespace(array)
    return _NAMESPACES[type(array)]


def is_array(value: object) -> bool:
    return array_api_compat.is_array_api_obj(value)


def to_host(values: Any) -> Array:
    """Values as a NumPy array. NumPy itself refuses those that are on a GPU."""
    on_gpu = hasattr(values, "__cuda_array_interface__")
    return np.asarray(array_api_compat.to_device(values, "cpu") if on_gpu else values)


def row_norms(rows: Array) -> Array:
    """Euclidean norms along the last axis, in float64 so that no square overflows."""
    xp = array_namespace(rows)
    wide = xp.astype(rows, xp.float64, copy=False)
    return xp.sqrt(xp.vecdot(wide, wide))
