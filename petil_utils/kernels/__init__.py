"""The compiled code. Numba is slow to import, so nothing here is loaded until it is needed."""
