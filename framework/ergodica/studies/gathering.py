"""The runs of a study as one dataset."""

import math
from typing import Any

import numpy as np
import xarray as xr

from ergodica import memory
from ergodica.arrays import Array
from ergodica.results.bundles import Bundle
from ergodica.studies.grids import Grid


class Gatherer:
    """Keeps each variable until its shape is seen to vary. A point that lacks one holds NaN."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._sizes: dict[str, int] = {}
        self._ragged: set[str] = set()  # Dimensions and variables.
        self._arrays: dict[str, Array] = {}
        self._layouts: dict[str, dict[str, Any]] = {}
        self.errors = np.full(grid.shape, "", object)
        self.files = np.full(grid.shape, "", object)

    def add(self, index: tuple[int, ...], bundle: Bundle) -> None:
        for name, layout in bundle.layouts.items():
            if self._layouts.setdefault(name, layout)["dims"] != layout["dims"]:
                self._ragged.add(name)
            for dim, size in zip(layout["dims"], bundle.arrays[name].shape, strict=True):
                if self._sizes.setdefault(dim, size) != size:
                    self._ragged.add(dim)
        for name, layout in self._layouts.items():
            if self._ragged.intersection([name, *layout["dims"]]):
                self._arrays.pop(name, None)
            elif (values := bundle.arrays.get(name)) is None:
                continue
            elif layout["dims"] == [name]:  # An index, which all points share.
                self._arrays.setdefault(name, values)
            else:
                if name not in self._arrays:
                    self._arrays[name] = self._blank(name, values)
                elif values.dtype.kind == "f":  # A later point may be more precise.
                    wider = np.result_type(self._arrays[name], values)
                    self._arrays[name] = self._arrays[name].astype(wider, copy=False)
                self._arrays[name][index] = values

    def to_dataset(self, attributes: dict[str, Any]) -> xr.Dataset:
        axes = {axis.dim: list(map(_label, axis.values)) for axis in self._grid.axes}
        axes["instance"] = list(range(self._grid.instances))
        arrays = self._arrays | {"error": self.errors, "run": self.files}
        layouts = self._layouts | {
            "error": {"dims": [], "attrs": {"long_name": "why the point failed, if it did"}},
            "run": {"dims": [], "attrs": {"long_name": "the whole run's file in the store"}},
        }
        placed = {}
        for name, values in arrays.items():
            dims = layouts[name]["dims"]
            placed[name] = (
                {"coordinate": False}
                | layouts[name]
                | {"dims": dims if dims == [name] else [*axes, *dims]}
            )
            arrays[name] = values.astype(str) if values.dtype.hasobject else values
        result = Bundle(arrays, placed, attributes).to_dataset()
        return result.assign_coords(
            {dim: (dim, labels, {"long_name": dim}) for dim, labels in axes.items()}
        )

    def _blank(self, name: str, values: Array) -> Array:
        shape, text = (*self._grid.shape, *values.shape), values.dtype.kind in "US"
        dtype = np.dtype(object) if text else np.result_type(values.dtype, np.float32)
        what, remedy = f"The variable {name!r} over all points", "Lower draws, or split the study."
        memory.require_memory(
            math.prod(shape) * dtype.itemsize, memory.free_on_host(), what, remedy
        )
        return np.full(shape, "" if text else np.nan, dtype)


def _label(value: Any) -> Any:
    return value if isinstance(value, int | float | str) else getattr(value, "__name__", str(value))
