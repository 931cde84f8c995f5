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
from ergodica_plugins.schedules.online import OnlineSGD, SmoothedSGD
from ergodica_plugins.schedules.temperatures import Anneal, Constant, Polish

__all__ = [
    "Anneal",
    "AugmentedMomentMethod",
    "Auto",
    "Climbing",
    "Constant",
    "ErgodicMeanMethod",
    "IdealWarmStart",
    "OjaMethod",
    "OnlineSGD",
    "Polish",
    "SmoothedSGD",
    "SteinMethod",
    "TwoPhase",
]


@eg.hookimpl
def ergodica_schedules() -> dict[str, type[eg.Schedule]]:
    return {
        "anneal": Anneal,
        "augmented-moment": AugmentedMomentMethod,
        "auto": Auto,
        "constant": Constant,
        "ergodic-mean": ErgodicMeanMethod,
        "ideal-warm-start": IdealWarmStart,
        "oja": OjaMethod,
        "online-sgd": OnlineSGD,
        "polish": Polish,
        "smoothed-sgd": SmoothedSGD,
        "stein": SteinMethod,
    }
