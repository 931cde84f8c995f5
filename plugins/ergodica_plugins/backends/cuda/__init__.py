"""The `cupy` backend: CuPy arrays, cuBLAS and a few CUDA kernels."""
