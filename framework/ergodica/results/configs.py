"""The record of how a result was made, as JSON. It is only ever read as data."""

import functools
import hashlib
import inspect
import json
import math
import os
import types
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from ergodica import registry
from ergodica.arrays import is_array
from ergodica.engine.requests import Request
from ergodica.interfaces.backend import Backend
from ergodica.interfaces.component import Component
from ergodica.interfaces.hamiltonian import Hamiltonian
from ergodica.parameters import attributes

_OURS = "ergodica", "ergodica_plugins"


def config_of(request: Request) -> str:
    """Every component and setting of a request."""
    fields = attrs.asdict(request, recurse=False)
    problem = describe_problem(fields.pop("hamiltonian"), request.backend)
    return json.dumps(
        {"hamiltonian": problem} | describe(fields, request.backend), ensure_ascii=False
    )


def describe_problem(problem: Hamiltonian, backend: Backend) -> Any:
    """A user's H also gets its values at fixed points, which show edits that no fingerprint can."""
    record = describe(problem, backend)
    if '"fingerprint"' in json.dumps(record):
        energies = problem.bind(backend).energy(problem.fixed_points(3, backend))
        record["energies"] = [f"{energy:.6g}" for energy in backend.to_numpy(energies)]
    return record


def differences(old: Any, new: Any, place: str = "") -> list[str]:
    """How two records differ, in words. Where a file with the same content lies is no matter."""
    if isinstance(old, dict) and isinstance(new, dict):
        keys = [key for key in old | new if key != "path" or "sha256" not in old]
        inside = {
            key: place if key == "parameters" else f"{place}.{key}".lstrip(".") for key in keys
        }
        return [
            each for key in keys for each in differences(old.get(key), new.get(key), inside[key])
        ]
    if json.dumps(old) == json.dumps(new):
        return []
    if isinstance(old, list | dict) or place.endswith(("sha256", "fingerprint")):
        return [f"{place.replace('sha256', 'content').replace('fingerprint', 'code')} differs"]
    return [f"{place} was {old}, not {new}"]


def describe(value: Any, backend: Backend) -> Any:
    """A value as plain data: an array by its hash, and a user's code by name and fingerprint."""
    inner = functools.partial(describe, backend=backend)
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): inner(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [inner(item) for item in value]
    if is_array(value) or hasattr(value, "__array__"):
        on_device = is_array(value) and not isinstance(value, np.ndarray)
        array = np.ascontiguousarray(backend.to_numpy(value) if on_device else value)
        content = repr(array.tolist()).encode() if array.dtype.hasobject else array.view(np.uint8)
        return {"sha256": _digest(content), "shape": list(array.shape), "dtype": str(array.dtype)}
    if isinstance(value, functools.partial):
        return {"partial": inner([value.func, value.args, value.keywords])}
    if inspect.ismethod(value):
        return {"method": value.__name__, "of": inner(value.__self__)}
    if inspect.isroutine(value) or inspect.isclass(value) or isinstance(value, np.ufunc):
        return _code(value, backend)
    if isinstance(value, Component) and (name := registry.installed().name_of(type(value))):
        return {"name": name, "parameters": inner(value.settings())} | _code(type(value), backend)
    if hasattr(value, "settings"):
        return {"parameters": inner(value.settings())} | _code(type(value), backend)
    return {"parameters": inner(attributes(value))} | _code(type(value), backend)


def _code(code: Any, backend: Backend) -> dict[str, Any]:
    module = getattr(code, "__module__", None) or ""
    record = {"code": f"{module}.{getattr(code, '__qualname__', code.__name__)}"}
    if module.partition(".")[0] in _OURS:
        return record
    parts = list(_ingredients(code, backend, set()))
    return record | {"fingerprint": _digest(json.dumps(parts, default=repr).encode())}


def _ingredients(item: Any, backend: Backend, seen: set[int]) -> Iterator[Any]:
    """The code as it was loaded, with the helpers and constants of its module that it names.

    The text on disk would not do: it may have been edited since, and a notebook has none.
    """
    if id(item) in seen:
        return
    if inspect.isclass(item):
        seen.add(id(item))
        for cls in item.__mro__:
            if cls.__module__.partition(".")[0] not in (*_OURS, "abc", "builtins"):
                for name, member in sorted(vars(cls).items()):
                    if not name.startswith(("__", "_abc")) or name in _WRITTEN_SPECIALS:
                        yield from ([name, part] for part in _ingredients(member, backend, seen))
    elif inspect.isfunction(item):
        seen.add(id(item))
        names = list(_names(item.__code__))
        used = [item.__globals__.get(name) for name in names if isinstance(name, str)]
        yield names
        for value in [*(item.__defaults__ or ()), *inspect.getclosurevars(item).nonlocals.values()]:
            yield from _ingredients(value, backend, seen)
        for value in used:
            if not callable(value) or getattr(value, "__module__", None) == item.__module__:
                yield from _ingredients(value, backend, seen)
    elif isinstance(item, int | float | str | tuple | list | dict | np.generic) or is_array(item):
        seen.update([id(item)] if isinstance(item, list | dict) else [])
        members = item.items() if isinstance(item, dict) else item
        if isinstance(item, tuple | list | dict):
            for member in members:
                yield from _ingredients(member, backend, seen)
        else:
            yield describe(item, backend)
    elif inner := next(filter(None, (getattr(item, name, None) for name in _WRAPPED)), None):
        yield from _ingredients(inner, backend, seen)
    elif isinstance(item, Component) or attrs.has(type(item)):
        seen.add(id(item))
        yield from _ingredients(attributes(item), backend, seen)


_WRITTEN_SPECIALS = "__call__", "__attrs_post_init__"
_WRAPPED = "fget", "func", "__func__", "__wrapped__"  # Properties, partials and decorators.


def _names(code: types.CodeType) -> Iterator[Any]:
    """A function's instructions, constants and names, nested functions included."""
    yield [code.co_code.hex()]
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
        else:
            yield (
                sorted(map(repr, constant)) if isinstance(constant, frozenset) else [repr(constant)]
            )


def _digest(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()
