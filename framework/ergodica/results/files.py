"""Results on disk, as netCDF-4. A file is written whole or not at all."""

import os
import secrets
from pathlib import Path
from typing import TypeAlias

import xarray as xr

from ergodica.errors import DataError
from ergodica.results.datasets import FORMAT_VERSION

PathLike: TypeAlias = str | os.PathLike[str]


def save(result: xr.Dataset, path: PathLike) -> None:
    """Write a result, which plain xarray can open. On failure an older file stays as it was."""
    try:
        # In memory first: HDF5 does not survive a disk that fills under it.
        content = result.drop_encoding().to_netcdf(engine="h5netcdf")
    except (TypeError, ValueError, RuntimeError) as error:
        raise DataError(f"Cannot write {path} as netCDF: {error}") from None
    write_whole(path, content)


def load(path: PathLike) -> xr.Dataset:
    """Read a result into memory."""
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


def check_writable(path: PathLike) -> None:
    """Fail now if a later write would."""
    write_whole(path, None)


def write_whole(path: PathLike, content: bytes | memoryview | None) -> None:
    """Put the content in a file beside the path, and then rename it. None only rehearses."""
    try:
        target = Path(path).expanduser().resolve()
        if target.exists() and not target.is_file():
            raise DataError(f"Cannot write {path}. It is a folder or a device, not a file.")
        draft = target.with_name(f".{secrets.token_hex(8)}.partial")
        try:
            with draft.open("xb") as file:
                file.write(content or b"")
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            if content is not None:
                draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DataError(f"Cannot write {path}. {error.strerror}.") from None
