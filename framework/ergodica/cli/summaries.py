"""A result in a few lines."""

import json
from typing import Any

import numpy as np
import xarray as xr

_SHOWN = 8  # A vector up to this length is printed whole.


def summary(result: xr.Dataset, path: str | None) -> str:
    config = json.loads(result.attrs["config"])
    rows = {
        "problem": _component(config["hamiltonian"]),
        "schedule": _component(config["schedule"]),
        "run": f"{config['chains']} chains, seed {config['seed']}, {_component(config['backend'])}",
        "cost": f"{result.gradient_calls.item():,} gradient calls, {result.seconds:.2f} s",
    }
    for name, variable in result.data_vars.items():
        traced = "draw" in variable.dims
        if name in ("gradient_calls", "state") or (traced and "estimate" in result):
            continue
        if variable.dtype.kind in "OU" and variable.ndim == 1:  # Remarks, each on some label.
            rows[str(name)] = ", ".join(_labelled(variable, "{} ({})"))
        elif traced and variable.sizes["draw"] and "site" not in variable.dims:
            rows[f"last {name}"] = _values(variable.isel(draw=-1))
        elif set(variable.dims) <= {"chain", "component", "spike"} and not str(name).startswith(
            "polish_"
        ):
            rows[str(name)] = _values(variable)
    rows |= _directions(result)
    if "comment" in result.attrs:
        rows["note"] = result.attrs["comment"]
    if path is not None:
        rows["saved"] = path
    width = max(map(len, rows))
    return "\n".join(f"{label:{width}}  {_printable(text)}" for label, text in rows.items())


def _directions(result: xr.Dataset) -> dict[str, str]:
    """Each estimate, by its loadings if it has them. Of a long one, the largest named entries."""
    if "loadings" in result:
        label, vectors = "loadings", result["loadings"]
    elif "estimate" in result:
        label, vectors = "estimate/√N", result["estimate"] / np.sqrt(result.sizes["site"])
    else:
        return {}
    named, long = vectors.dims[-1] in vectors.coords, vectors.shape[-1] > _SHOWN
    if "chain" in vectors.dims or (long and not named):
        return {}
    rows = {}
    for index, vector in enumerate(vectors[:_SHOWN] if vectors.ndim > 1 else [vectors]):
        if long:
            vector = vector[np.argsort(-abs(vector.to_numpy()), kind="stable")[:_SHOWN]]
        text = ", ".join(_labelled(vector, "{}: {}")) if named else _values(vector)
        rows[f"{label} {index}" if vectors.ndim > 1 else label] = text + ", …" * long
    return rows


def _labelled(vector: xr.DataArray, form: str) -> list[str]:
    pairs = zip(vector[vector.dims[0]].to_numpy(), vector.to_numpy().tolist(), strict=True)
    return [
        form.format(key, each if isinstance(each, str) else _number(each)) for key, each in pairs
    ]


def _printable(text: str) -> str:
    """Users' names may hold line breaks or a terminal's control codes, which are spelt out."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _component(record: dict[str, Any]) -> str:
    parts = [record["name"]]
    for key, value in record["parameters"].items():
        if isinstance(value, dict):
            parts += [
                f"{inner}={value[inner]}"
                for inner in ("rows", "n", "order", "path")
                if inner in value
            ]
        elif isinstance(value, list):
            parts.append(f"{key}={','.join(map(str, value))}")
        elif value is not None:
            parts.append(f"{key}={value}")
    return " ".join(parts)


def _values(variable: xr.DataArray) -> str:
    if "chain" in variable.dims:
        low, mean, high = (getattr(variable, how)("chain") for how in ("min", "mean", "max"))
        return f"{_values(mean)} (mean over chains, from {_values(low)} to {_values(high)})"
    numbers = [_number(value) for value in variable.to_numpy().ravel()]
    return ", ".join(numbers[:_SHOWN]) + (", …" if len(numbers) > _SHOWN else "")


def _number(value: float) -> str:
    return f"{value:.4f}" if 0.01 <= abs(value) < 1e4 else f"{value:.5g}"
