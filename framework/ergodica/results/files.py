"""Results on disk, as netCDF-4."""

from pathlib import Path

import xarray as xr

from ergodica.errors import DataError
from ergodica.results.bundles import SUFFIX, Bundle
from ergodica.results.datasets import FORMAT_VERSION
from ergodica.results.writing import PathLike, replacing


def save(result: xr.Dataset, path: PathLike) -> None:
    """Write a result, which plain xarray can open. On failure an older file stays as it was."""
    if Path(path).suffix == SUFFIX:
        Bundle.of(result).write(path)
        return
    try:
        # In memory first: HDF5 does not survive a disk that fills under it.
        content = result.drop_encoding().to_netcdf(engine="h5netcdf")
    except (TypeError, ValueError, RuntimeError) as error:
        raise DataError(f"Cannot write {path} as netCDF: {error}") from None
    with replacing(path) as file:
        file.write(content)


def load(path: PathLike) -> xr.Dataset:
    """Read a result, or one run of a study's store, into memory."""
    if Path(path).suffix == SUFFIX:
        return Bundle.read(path).to_dataset()
    try:
        with Path(path).expanduser().open("rb") as file:
            result = xr.load_dataset(file, engine="h5netcdf", decode_timedelta=False)
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or "It is not a netCDF-4 file, or it is damaged"
        raise DataError(f"Cannot read {path}. {reason}.") from None
    if "format_version" not in result.attrs:
        raise DataError(f"{path} is not an Ergodica result: it has no format_version.")
    if (version := result.attrs["format_version"]) != FORMAT_VERSION:
        raise DataError(f"{path} has format version {version}. Upgrade Ergodica to read it.")
    return result
