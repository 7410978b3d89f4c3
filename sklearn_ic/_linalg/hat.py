"""The trace and diagonal of ``A (A'VA + P)^-1 A'V``, for every linear model."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dtrtri

from . import Array, Matrix, krylov
from .design import Design
from .spectrum import EPS, WELL_CONDITIONED, decompose, weighted_kernel

#: A sparse design with more rows and columns than this gets an estimated trace.
EXACT_SPARSE_SIZE = 1500


class Hat(NamedTuple):
    """The trace of a hat matrix, and its diagonal per unit of weight, shape (n,)."""

    df: float
    #: None where the design is too large, and `df` is a randomised estimate.
    influence: Callable[[], Array] | None


def is_too_large(X: Matrix) -> bool:
    return sparse.issparse(X) and min(X.shape) > EXACT_SPARSE_SIZE


def linear_hat(design: Design, ridge: float) -> Hat:
    """Describe the fit of a design under the penalty ``ridge |b|^2``."""
    if design.n_columns == 0:
        share = design.intercept / design.total
        return Hat(float(design.intercept), lambda: np.full(design.n_rows, share))
    if is_too_large(design.X):
        return estimated_hat(design, ridge, seed=0)
    if design.is_wide and ridge and (hat := _dual_cholesky_hat(design, ridge)):
        return hat
    if not design.is_wide:
        if hat := _cholesky_hat(design, ridge):
            return hat
        if not ridge:
            return _projection_hat(design)
    spectrum = decompose(design, ridge)
    if not ridge:
        rank = int(np.sum(spectrum.values > 1e-13 * spectrum.values.max(initial=0)))
        spectrum = decompose(design, ridge, rank)
    return Hat(float(spectrum.df(ridge)), lambda: spectrum.influence(ridge))


def inverse_root(gram: Array) -> Array | None:
    """Upper triangular R with ``R R' = gram^-1``, or None if digits would be lost."""
    with suppress(np.linalg.LinAlgError):
        lower = np.linalg.cholesky(gram)
        root = _invert_lower(lower).T
        if np.all(
            np.einsum("ij,ij->i", root, root) * gram.diagonal() < 1 / WELL_CONDITIONED
        ):
            return root
    return None


def pseudo_inverse(matrix: Array, tolerance: float = 1e-13) -> tuple[Array, int]:
    """A generalised inverse and the rank, judged with the diagonal scaled to one."""
    scale = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    values, vectors = np.linalg.eigh(matrix / np.outer(scale, scale))
    keep = values > tolerance * values[-1]
    root = vectors[:, keep] / np.sqrt(values[keep]) / scale[:, None]
    return root @ root.T, int(keep.sum())


def generalised_inverse(matrix: Array, tolerance: float = 1e-13) -> tuple[Array, int]:
    """`pseudo_inverse`, by the quicker Cholesky factor if the matrix has full rank."""
    root = inverse_root(matrix)
    if root is None:
        return pseudo_inverse(matrix, tolerance)
    return root @ root.T, len(root)


def _invert_lower(lower: Array) -> Array:
    # NumPy has no triangular inverse. SciPy's gets only blocks too small for threads,
    # since the two libraries' thread pools would fight, at more cost than the arithmetic.
    half = len(lower) // 2
    if half < 32:
        return dtrtri(lower, lower=True)[0] if len(lower) else lower
    inverse = np.zeros_like(lower)
    top = inverse[:half, :half] = _invert_lower(lower[:half, :half])
    bottom = inverse[half:, half:] = _invert_lower(lower[half:, half:])
    inverse[half:, :half] = -bottom @ (lower[half:, :half] @ top)
    return inverse


def _from_root(design: Design, root: Array, df: float) -> Hat:
    def influence() -> Array:
        blocks = (design.times(root, rows) for rows in design.row_slices())
        lengths = np.concatenate([np.einsum("ij,ij->i", z, z) for z in blocks])
        return lengths + design.intercept / design.total

    return Hat(df + design.intercept, influence)


def inverse_gram_root(design: Design, ridge: float = 0.0) -> Array | None:
    """`inverse_root` of ``X'WX + ridge I``, or None if a column is only round-off."""
    penalised = design.gram + ridge * np.eye(design.n_columns)
    if np.any(penalised.diagonal() <= 1e-14 * design.sizes() ** 2):
        return None
    return inverse_root(penalised)


def _cholesky_hat(design: Design, ridge: float) -> Hat | None:
    root = inverse_gram_root(design, ridge)
    if root is None:
        return None
    return _from_root(
        design, root, design.n_columns - ridge * float(np.sum(root * root))
    )


def _dual_cholesky_hat(design: Design, ridge: float) -> Hat | None:
    """From ``I - H = ridge (W^(1/2) K W^(1/2) + ridge I)^-1``, for the n by n kernel K."""
    kernel = design.kernel()
    penalised = weighted_kernel(kernel, design.weights)
    penalised[np.diag_indices_from(penalised)] += ridge
    root = inverse_root(penalised)
    if root is None or penalised.trace() * WELL_CONDITIONED > ridge:
        return None
    leverage = 1 - ridge * np.einsum("ij,ij->i", root, root)
    # A leverage near 0 has lost its digits. Such a row's influence is its variance
    # in the kernel that the other rows leave unexplained, over the ridge.
    is_light = leverage < 1e-3
    influence = leverage / np.where(is_light, 1, design.weights)
    explained = (kernel[is_light] * design.root) @ root
    unexplained = kernel.diagonal()[is_light] - np.sum(explained**2, axis=1)
    influence[is_light] = unexplained / ridge
    df = float(design.weights @ influence) + design.intercept
    return Hat(df, lambda: influence + design.intercept / design.total)


def _projection_hat(design: Design) -> Hat:
    """Count the rank on columns of equal size, so that units do not matter."""
    sizes = design.sizes()
    sizes[sizes == 0] = 1
    _, singular, axes = np.linalg.svd(design.triangle() / sizes, full_matrices=False)
    noise = 1e-6 if design.X.dtype == np.float32 else EPS * max(design.n_rows, 1000)
    keep = singular > noise
    return _from_root(
        design, (axes[keep] / sizes).T / singular[keep], float(keep.sum())
    )


def estimated_hat(
    design: Design, ridge: float, seed: int, is_rough: bool = False
) -> Hat:
    """A randomised trace; with no ridge, the most that the rank can be."""
    if ridge:
        (df,) = krylov.estimate_df(design, np.array([ridge]), seed, is_rough)
        return Hat(float(df), None)
    n_columns = np.count_nonzero(design.weights @ abs(design.X)) + design.intercept
    return Hat(float(min(n_columns, np.count_nonzero(design.weights))), None)


def with_constant(X: Matrix, value: float = 1.0) -> Matrix:
    """Append a constant column, for an intercept that is penalised or coupled."""
    constant = np.full((X.shape[0], 1), float(value))
    if sparse.issparse(X):
        return sparse.hstack([X, constant], format="csr")
    return np.hstack([X, constant])


def kernel_hat(
    kernel: Array, weights: Array, ridge: float, y: Array
) -> tuple[Hat, Array | None]:
    """Describe the smoother ``K (K + ridge / W)^-1``, and solve for the dual coefficients.

    Those are None if the Cholesky factor would lose digits.
    """
    penalised = weighted_kernel(kernel, weights)
    ridge = max(ridge, EPS * abs(float(penalised.trace())))
    penalised[np.diag_indices_from(penalised)] += ridge
    factor, dual = inverse_root(penalised), None
    if factor is None:
        diagonal = np.linalg.inv(penalised).diagonal()
    else:
        diagonal = np.einsum("ij,ij->i", factor, factor)
        root = np.sqrt(weights)
        dual = (y.T * root @ factor @ factor.T * root).T
    leverage = np.clip(1 - ridge * diagonal, 0, 1)
    influence = np.divide(
        leverage, weights, out=np.zeros_like(leverage), where=weights > 0
    )
    return Hat(float(leverage.sum()), lambda: influence), dual
