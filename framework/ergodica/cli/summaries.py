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
        if traced and variable.sizes["draw"] and "site" not in variable.dims:
            rows[f"last {name}"] = _values(variable.isel(draw=-1))
        elif set(variable.dims) <= {"chain", "spike"} and not str(name).startswith("polish_"):
            rows[str(name)] = _values(variable)
        elif name == "estimate" and variable.size <= _SHOWN:
            rows["estimate/√N"] = _values(variable / np.sqrt(variable.sizes["site"]))
    if "comment" in result.attrs:
        rows["note"] = result.attrs["comment"]
    if path is not None:
        rows["saved"] = path
    width = max(map(len, rows))
    return "\n".join(f"{label:{width}}  {text}" for label, text in rows.items())


def _component(record: dict[str, Any]) -> str:
    parts = [record["name"]]
    for key, value in record["parameters"].items():
        if isinstance(value, dict):
            parts += [
                f"{inner}={value[inner]}" for inner in ("n", "order", "path") if inner in value
            ]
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
