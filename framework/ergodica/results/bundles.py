"""A result as plain data, which is far quicker than a Dataset to send, store and gather."""

from typing import Any, NamedTuple, Self

import xarray as xr

from ergodica.arrays import Array
from ergodica.results import archives
from ergodica.results.writing import PathLike

SUFFIX = ".run"


class Bundle(NamedTuple):
    arrays: dict[str, Array]
    layouts: dict[str, dict[str, Any]]
    """Each variable's `dims` and `attrs`, and whether it is a `coordinate`."""
    attrs: dict[str, Any]

    @classmethod
    def of(cls, result: xr.Dataset) -> Self:
        arrays, layouts = {}, {}
        for name, variable in result.variables.items():
            values = variable.to_numpy()
            arrays[str(name)] = values.astype(str) if values.dtype.hasobject else values
            coordinate = name in result.coords
            layouts[str(name)] = {
                "dims": [*variable.dims],
                "attrs": variable.attrs,
                "coordinate": coordinate,
            }
        return cls(arrays, layouts, result.attrs)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        header, arrays = archives.read(path, "stored run")
        return cls(arrays, header["layouts"], header["attrs"])

    def write(self, path: PathLike) -> None:
        archives.write(
            path, "stored run", {"layouts": self.layouts, "attrs": self.attrs}, self.arrays
        )

    def to_dataset(self) -> xr.Dataset:
        variables = {
            name: (layout["dims"], self.arrays[name], layout["attrs"])
            for name, layout in self.layouts.items()
        }
        coordinates = [name for name, layout in self.layouts.items() if layout["coordinate"]]
        return xr.Dataset(variables, attrs=self.attrs).set_coords(coordinates)
