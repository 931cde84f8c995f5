"""Everything that Ergodica raises on purpose."""

import difflib
from collections.abc import Iterable


class ErgodicaError(Exception):
    """The base of Ergodica's errors. Each message names the setting to change."""


class SettingError(ErgodicaError, ValueError):
    """A name, parameter or combination of them is not valid."""


class DataError(ErgodicaError, ValueError):
    """An array or file cannot be read or written."""


class PluginError(ErgodicaError):
    """A plugin breaks its interface, or clashes with another."""


class BackendError(ErgodicaError):
    """A backend cannot run on this machine."""


class CapacityError(ErgodicaError, MemoryError):
    """A request needs more memory than is free."""


class NumericalError(ErgodicaError, ArithmeticError):
    """A run met NaN, infinity or an unstable step."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names near a mistyped one, or else all of them."""
    choices = sorted(known)
    if near := difflib.get_close_matches(name.lower(), choices):
        return f"Did you mean {' or '.join(map(repr, near))}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none."
