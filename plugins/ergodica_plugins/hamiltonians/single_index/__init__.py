"""Single-index models: learning one direction from a stream of labelled samples."""

from ergodica_plugins.hamiltonians.single_index.model import SingleIndex
from ergodica_plugins.hamiltonians.single_index.theory import Theory

__all__ = ["SingleIndex", "Theory"]
