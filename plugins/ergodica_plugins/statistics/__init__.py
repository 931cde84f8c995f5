"""Measurements."""

import ergodica as eg
from ergodica_plugins.statistics.convergence import Convergence
from ergodica_plugins.statistics.moments import AugmentedMoment, ErgodicMean, SecondMoment
from ergodica_plugins.statistics.oja import OjaFlow
from ergodica_plugins.statistics.stein import AverageGradient, AverageHessian, SteinMoment
from ergodica_plugins.statistics.traces import Energy, Overlap, Position

__all__ = [
    "AugmentedMoment",
    "AverageGradient",
    "AverageHessian",
    "Convergence",
    "Energy",
    "ErgodicMean",
    "OjaFlow",
    "Overlap",
    "Position",
    "SecondMoment",
    "SteinMoment",
]


@eg.hookimpl
def ergodica_statistics() -> dict[str, type[eg.Statistic]]:
    return {
        "augmented-moment": AugmentedMoment,
        "average-gradient": AverageGradient,
        "average-hessian": AverageHessian,
        "convergence": Convergence,
        "energy": Energy,
        "ergodic-mean": ErgodicMean,
        "oja": OjaFlow,
        "overlap": Overlap,
        "position": Position,
        "second-moment": SecondMoment,
        "stein-moment": SteinMoment,
    }
