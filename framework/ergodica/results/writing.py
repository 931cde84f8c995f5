"""A file is written whole or not at all."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

from ergodica.errors import DataError

PathLike: TypeAlias = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: PathLike, *, rehearsal: bool = False) -> Iterator[BinaryIO]:
    """Yield a new file beside the path, which takes its place once it is complete."""
    try:
        target = Path(path).expanduser().resolve()
        if target.exists() and not target.is_file():
            raise DataError(f"Cannot write {path}. It is a folder or a device, not a file.")
        draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.partial")
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            if not rehearsal:
                draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DataError(f"Cannot write {path}. {error.strerror}.") from None


def check_writable(path: PathLike) -> None:
    """Fail now if a later write would."""
    with replacing(path, rehearsal=True):
        pass
