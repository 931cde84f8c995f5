"""A stand-in for CuPy, on NumPy, so that the GPU backend's own code runs without a GPU.

It refuses whatever CuPy refuses, and also what CuPy would silently get wrong. The real
array-api-compat wraps it, as it would wrap CuPy.
"""
