"""A plugin package. The entry point in pyproject.toml leads Ergodica to these hooks."""

import ergodica as eg
from ergodica_example.bingham import Bingham
from ergodica_example.participation import Participation
from ergodica_example.reheating import Reheat
from ergodica_example.two_spikes import TwoSpikes


@eg.hookimpl
def ergodica_hamiltonians() -> dict[str, type[eg.Hamiltonian]]:
    return {"bingham": Bingham, "two-spikes": TwoSpikes}


@eg.hookimpl
def ergodica_statistics() -> dict[str, type[eg.Statistic]]:
    return {"participation": Participation}


@eg.hookimpl
def ergodica_schedules() -> dict[str, type[eg.Schedule]]:
    return {"reheat": Reheat}
