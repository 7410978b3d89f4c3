"""One decomposition that gives a ridge fit for every penalty."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from . import Array, Column
from .design import Design

EPS = float(np.finfo(float).eps)
#: Below this ratio of eigenvalues, a Gram matrix has lost too many digits.
WELL_CONDITIONED = 1e-8
#: As `least_ridge`, it allows the Gram matrix wherever that is well conditioned.
TINY_RIDGE = 1e-300


@dataclass(frozen=True)
class Spectrum:
    """Principal directions of a design: ``Z'WZ = diag(values)``, ``ZZ' = XX'``."""

    values: Array
    #: Yields blocks of rows with their coordinates Z.
    blocks: Callable[[], Iterator[tuple[slice, Array]]]
    #: Maps a weighted target ``Wy`` to ``Z'Wy``.
    project: Callable[[Array], Array]
    #: Maps coefficients on Z to coefficients on X, or to dual coefficients.
    coefficients: Callable[[Array], Array]
    #: Whether a free intercept is fitted, and what it adds to a row's influence.
    intercept: bool = False
    intercept_influence: float = 0.0

    def inverse(self, ridges: Column) -> Array:
        """``1 / (value + ridge)``, with one column for each ridge."""
        return 1 / np.add.outer(self.values, ridges)

    def df(self, ridges: Column) -> Column:
        return self.values @ self.inverse(ridges) + self.intercept

    def influence(self, ridges: Column) -> Array:
        """``x'(X'WX + ridge)^-1 x`` of each row: its leverage per unit of weight."""
        inverse = self.inverse(ridges)
        parts = [(z * z) @ inverse for _, z in self.blocks()]
        return np.concatenate(parts) + self.intercept_influence

    def log_determinant(self, ridge: float) -> float:
        """``ln det(I + X'WX / ridge)``."""
        return float(np.log1p(self.values / ridge).sum())


def decompose(design: Design, least_ridge: float, rank: int | None = None) -> Spectrum:
    """Decompose a design, accurately for penalties from `least_ridge` up.

    `rank` keeps only that many leading directions.
    """
    if design.is_wide:
        kernel = weighted_kernel(design.kernel(), design.weights)
        dual = decompose_kernel(kernel, design.weights, rank)
        blocks, project, values = dual.blocks, dual.project, dual.values

        def coefficients(on_z: Array) -> Array:
            return design.transposed_times(dual.coefficients(on_z))

    else:
        values, vectors = _principal_axes(design, least_ridge)
        values, vectors = values[:rank], vectors[:, :rank]

        def blocks() -> Iterator[tuple[slice, Array]]:
            return ((rows, design.times(vectors, rows)) for rows in design.row_slices())

        def project(weighted: Array) -> Array:
            return vectors.T @ design.transposed_times(weighted)

        def coefficients(on_z: Array) -> Array:
            return vectors @ on_z

    share = design.intercept / design.total
    return Spectrum(values, blocks, project, coefficients, design.intercept, share)


def _principal_axes(design: Design, least_ridge: float) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(design.gram)
    if least_ridge:
        keep = values > EPS * len(values) * values[-1]
        if values[0] + least_ridge > WELL_CONDITIONED * values[-1]:
            return values[keep][::-1], np.ascontiguousarray(vectors[:, keep][:, ::-1])
    _, singular, axes = np.linalg.svd(design.triangle(), full_matrices=False)
    keep = singular > EPS * design.n_columns * singular[0]
    return singular[keep] ** 2, axes[keep].T


def weighted_kernel(kernel: Array, weights: Array) -> Array:
    """``W^(1/2) K W^(1/2)``, as a new array."""
    root = np.sqrt(weights)
    weighted = kernel * root
    weighted *= root[:, None]
    return weighted


def decompose_kernel(
    kernel: Array, weights: Array, rank: int | None = None
) -> Spectrum:
    """Decompose ``W^(1/2) K W^(1/2)``, which must have no negative eigenvalue."""
    values, vectors = np.linalg.eigh(kernel)
    if values[0] < -1e-6 * abs(values[-1]):
        raise np.linalg.LinAlgError("The kernel is not positive semi-definite.")
    keep = np.flatnonzero(values > 8 * EPS * max(values[-1], 0))[::-1][:rank]
    values, root = values[keep], np.sqrt(weights)
    z = vectors[:, keep]
    z *= np.sqrt(values)
    z *= np.divide(1, root, out=np.zeros_like(root), where=root > 0)[:, None]
    return Spectrum(
        values,
        blocks=lambda: iter([(slice(None), z)]),
        project=lambda weighted: z.T @ weighted,
        coefficients=lambda on_z: ((z @ (on_z.T / values).T).T * weights).T,
    )
