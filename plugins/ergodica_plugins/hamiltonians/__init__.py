"""Models."""

import ergodica as eg
from ergodica_plugins.hamiltonians.single_index import SingleIndex
from ergodica_plugins.hamiltonians.spiked_matrices import SpikedMatrix
from ergodica_plugins.hamiltonians.tensor_data import Tensor
from ergodica_plugins.hamiltonians.tensor_models import TensorModel
from ergodica_plugins.hamiltonians.tensor_pca import TensorPCA

__all__ = ["SingleIndex", "SpikedMatrix", "Tensor", "TensorModel", "TensorPCA"]


@eg.hookimpl
def ergodica_hamiltonians() -> dict[str, type[eg.Hamiltonian]]:
    return {
        "single-index": SingleIndex,
        "spiked-matrix": SpikedMatrix,
        "tensor": Tensor,
        "tensor-pca": TensorPCA,
    }
