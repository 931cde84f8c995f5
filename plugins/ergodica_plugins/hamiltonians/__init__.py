"""Models."""

import ergodica as eg
from ergodica_plugins.hamiltonians.matrix_free.model import MatrixFreeTensorPCA
from ergodica_plugins.hamiltonians.matrix_free.siteless import SitelessTensorPCA
from ergodica_plugins.hamiltonians.spiked_matrices import SpikedMatrix
from ergodica_plugins.hamiltonians.tensor_data import Tensor
from ergodica_plugins.hamiltonians.tensor_models import TensorModel
from ergodica_plugins.hamiltonians.tensor_pca import TensorPCA

__all__ = [
    "MatrixFreeTensorPCA",
    "SitelessTensorPCA",
    "SpikedMatrix",
    "Tensor",
    "TensorModel",
    "TensorPCA",
]


@eg.hookimpl
def ergodica_hamiltonians() -> dict[str, type[eg.Hamiltonian]]:
    return {
        "matrix-free-tensor-pca": MatrixFreeTensorPCA,
        "siteless-tensor-pca": SitelessTensorPCA,
        "spiked-matrix": SpikedMatrix,
        "tensor": Tensor,
        "tensor-pca": TensorPCA,
    }
