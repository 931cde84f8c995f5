"""The `numpy` backend: NumPy arrays and fused Numba kernels."""
