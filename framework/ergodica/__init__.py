"""Fast Markov chains on high-dimensional spheres, and tensor PCA by ergodic averaging."""

from ergodica.arrays import (
    Array,
    State,
    array_namespace,
    nest,
    row_norms,
    to_host,
    unnest,
    where_rows,
)
from ergodica.builders import backend, hamiltonian, integrator, schedule, statistic
from ergodica.compositions import Sum, from_functions
from ergodica.decomposition import decompose
from ergodica.errors import (
    BackendError,
    CapacityError,
    DataError,
    ErgodicaError,
    NumericalError,
    PluginError,
    SettingError,
)
from ergodica.hookspecs import hookimpl
from ergodica.interfaces.backend import Backend
from ergodica.interfaces.batches import Batch, Snapshot
from ergodica.interfaces.context import Context
from ergodica.interfaces.hamiltonian import Hamiltonian
from ergodica.interfaces.integrator import Beta, Integrator
from ergodica.interfaces.schedule import Schedule, Stage, Start, estimate_of
from ergodica.interfaces.statistic import Average, Statistic, Trace, Variable
from ergodica.memory import require_memory
from ergodica.noise import Stream, seed_or_fresh
from ergodica.parameters import parameter
from ergodica.recovery import recover
from ergodica.registry import register
from ergodica.results.files import load, save
from ergodica.sampling import sample
from ergodica.spaces import Hypercube, Space, Sphere
from ergodica.studies.accessor import Analysis
from ergodica.studies.repeats import repeat
from ergodica.studies.sweeps import sweep
from ergodica.symmetric import indices, sources
from ergodica.symmetric.panels import Contraction, PanelContraction
from ergodica.symmetric.staircase import Staircase
from ergodica.symmetric.tensors import SymmetricTensor

__all__ = [
    "Analysis",
    "Array",
    "Average",
    "Backend",
    "BackendError",
    "Batch",
    "Beta",
    "CapacityError",
    "Context",
    "Contraction",
    "DataError",
    "ErgodicaError",
    "Hamiltonian",
    "Hypercube",
    "Integrator",
    "NumericalError",
    "PanelContraction",
    "PluginError",
    "Schedule",
    "SettingError",
    "Snapshot",
    "Space",
    "Sphere",
    "Stage",
    "Staircase",
    "Start",
    "State",
    "Statistic",
    "Stream",
    "Sum",
    "SymmetricTensor",
    "Trace",
    "Variable",
    "array_namespace",
    "backend",
    "decompose",
    "estimate_of",
    "from_functions",
    "hamiltonian",
    "hookimpl",
    "indices",
    "integrator",
    "load",
    "nest",
    "parameter",
    "recover",
    "register",
    "repeat",
    "require_memory",
    "row_norms",
    "sample",
    "save",
    "schedule",
    "seed_or_fresh",
    "sources",
    "statistic",
    "sweep",
    "to_host",
    "unnest",
    "where_rows",
]
