"""Models."""

import ergodica as eg
from ergodica_plugins.hamiltonians.cumulants import Cumulant
from ergodica_plugins.hamiltonians.spiked_matrices import SpikedMatrix
from ergodica_plugins.hamiltonians.tensor_data import Tensor
from ergodica_plugins.hamiltonians.tensor_models import TensorModel
from ergodica_plugins.hamiltonians.tensor_pca import TensorPCA

__all__ = ["Cumulant", "SpikedMatrix", "Tensor", "TensorModel", "TensorPCA"]


@eg.hookimpl
def ergodica_hamiltonians() -> dict[str, type[eg.Hamiltonian]]:
    return {
        "cumulant": Cumulant,
        "spiked-matrix": SpikedMatrix,
        "tensor": Tensor,
        "tensor-pca": TensorPCA,
    }
