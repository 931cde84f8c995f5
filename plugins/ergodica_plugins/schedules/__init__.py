"""Schedules and recovery methods."""

import ergodica as eg
from ergodica_plugins.schedules.averaging import (
    AugmentedMomentMethod,
    Auto,
    ErgodicMeanMethod,
    OjaMethod,
    SteinMethod,
    TwoPhase,
)
from ergodica_plugins.schedules.climbing import Climbing, IdealWarmStart
from ergodica_plugins.schedules.cold import ColdStart
from ergodica_plugins.schedules.temperatures import Anneal, Constant, Polish

__all__ = [
    "Anneal",
    "AugmentedMomentMethod",
    "Auto",
    "Climbing",
    "ColdStart",
    "Constant",
    "ErgodicMeanMethod",
    "IdealWarmStart",
    "OjaMethod",
    "Polish",
    "SteinMethod",
    "TwoPhase",
]


@eg.hookimpl
def ergodica_schedules() -> dict[str, type[eg.Schedule]]:
    return {
        "anneal": Anneal,
        "augmented-moment": AugmentedMomentMethod,
        "auto": Auto,
        "cold-start": ColdStart,
        "constant": Constant,
        "ergodic-mean": ErgodicMeanMethod,
        "ideal-warm-start": IdealWarmStart,
        "oja": OjaMethod,
        "polish": Polish,
        "stein": SteinMethod,
    }
