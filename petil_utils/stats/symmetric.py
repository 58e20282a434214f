"""Equations whose matrix is symmetric, as an information matrix is. Cholesky's root solves them in half the time.

A matrix has no such root when some columns repeat one another and have no penalty. The general methods then serve.
"""

import numpy as np
from scipy.linalg import blas, lapack

SMALL = 64  # the most columns that LAPACK inverts faster whole than in halves


def solve(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The inverse of a matrix times a vector."""
    root = _root(matrix)
    if root is None:
        return np.linalg.solve(matrix, vector)
    solution, _ = lapack.dpotrs(root, vector, lower=True)
    return solution


def solution_and_variances(matrix: np.ndarray, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As ``solve``, with the diagonal of the inverse."""
    root = _root(matrix)
    if root is None:
        inverse = np.linalg.inv(matrix)
        return inverse @ vector, inverse.diagonal()
    inverse_root = _inverse(root)
    return (inverse_root @ vector) @ inverse_root, np.einsum("ij,ij->j", inverse_root, inverse_root)


def _root(matrix: np.ndarray) -> np.ndarray | None:
    """The lower triangle that, times its own transpose, is the matrix."""
    root, failed = lapack.dpotrf(matrix.T, lower=True)  # the same matrix, in the order that Fortran stores it
    if failed or not len(root):
        return None
    return root


def _inverse(triangle: np.ndarray) -> np.ndarray:
    """The inverse of a lower triangle, from those of the two smaller triangles on its diagonal."""
    if len(triangle) <= SMALL:
        inverse, _ = lapack.dtrtri(triangle, lower=True)
        return inverse
    half = len(triangle) // 2
    top = _inverse(triangle[:half, :half])
    bottom = _inverse(triangle[half:, half:])
    corner_times_top = blas.dtrmm(1.0, top, triangle[half:, :half], side=1, lower=True)

    inverse = np.zeros_like(triangle, order="F")
    inverse[:half, :half] = top
    inverse[half:, half:] = bottom
    inverse[half:, :half] = blas.dtrmm(-1.0, bottom, corner_times_top, lower=True, overwrite_b=True)
    return inverse
