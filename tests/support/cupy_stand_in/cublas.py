"""`cublasGemmEx` as its manual defines it: on bare addresses of column-major matrices."""

import ctypes

import numpy as np

from tests.support.cupy_stand_in import devices

CONSTANTS = {
    "CUBLAS_OP_N": 0,
    "CUBLAS_OP_T": 1,
    "CUBLAS_GEMM_DEFAULT": -1,
    "CUBLAS_COMPUTE_32F": 68,
    "CUBLAS_COMPUTE_64F": 70,
    "CUBLAS_COMPUTE_32F_FAST_TF32": 77,
}
DATA_TYPES = {"CUDA_R_32F": 0, "CUDA_R_64F": 1}


def gemm_ex(
    handle, a_form, b_form, m, n, k, alpha, a, a_type, lda, b, b_type, ldb,
    beta, c, c_type, ldc, compute, algorithm, /,
):  # fmt: skip
    expected = 1 if compute == CONSTANTS["CUBLAS_COMPUTE_64F"] else 0
    if handle != devices.Device().cublas_handle or {a_type, b_type, c_type} != {expected}:
        raise RuntimeError("CUBLAS_STATUS_NOT_SUPPORTED")
    real = np.dtype([np.float32, np.float64][expected])
    left, right = _matrix(a, m, k, lda, real, a_form), _matrix(b, k, n, ldb, real, b_form)
    alpha, beta = (_matrix(address, 1, 1, 1, real).item() for address in (alpha, beta))
    if compute == CONSTANTS["CUBLAS_COMPUTE_32F_FAST_TF32"]:
        left, right = _to_ten_bits(left), _to_ten_bits(right)
    devices.machine.counts["gemmEx"] += 1
    out = _matrix(c, m, n, ldc, real)
    with np.errstate(all="ignore"):
        out[...] = alpha * (left @ right) + (beta * out if beta else 0)


def _matrix(address, rows, columns, leading, real, transposed=False):
    if transposed:
        return _matrix(address, columns, rows, leading, real).T
    if not (1 <= rows <= leading < 2**31 and 1 <= columns < 2**31):
        raise RuntimeError("CUBLAS_STATUS_INVALID_VALUE")
    size = real.itemsize
    memory = (ctypes.c_char * (size * (leading * (columns - 1) + rows))).from_address(address)
    return np.ndarray((rows, columns), real, memory, strides=(size, size * leading))


def _to_ten_bits(matrix):
    return ((matrix.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32)
