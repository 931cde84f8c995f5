"""Refusing a request that cannot fit, before its memory is taken."""

import decimal
from pathlib import Path

import psutil

from ergodica.errors import CapacityError

_CONTROL_GROUP = Path("/sys/fs/cgroup/memory.max")


def free_on_host() -> int:
    """The bytes that this process may still take, within its container's limit if it has one."""
    free = psutil.virtual_memory().available
    if _CONTROL_GROUP.exists() and (limit := _CONTROL_GROUP.read_text().strip()).isdigit():
        return min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def require_memory(size: int, free: int, what: str, remedy: str) -> None:
    """Raise unless `size` bytes fit in `free`."""
    if size > free:
        raise CapacityError(
            f"{what} needs {_gigabytes(size)}, and {_gigabytes(free)} is free. {remedy}"
        )


def _gigabytes(size: int) -> str:
    return f"{decimal.Decimal(size).scaleb(-9):.3g} GB"  # An absurd size overflows a float.
