"""The largest characteristic root of an autoregression."""

from collections.abc import Sequence

import numpy as np

from .._linalg import Array

#: Up to this order the companion matrix is small enough for its eigenvalues.
_MAX_COMPANION_ORDER = 300
#: A modulus up to this is a unit root and rounding.
UNIT = 1 + 1e-6


def explosive_root(coef: Array, lags: Sequence[int]) -> float | None:
    """The largest modulus of the companion matrix's eigenvalues, if it exceeds 1.

    `coef` has the shape (lags, series, series): the matrices A_j of
    ``y_t = sum_j A_j y_(t-j)``.
    """
    # A root of modulus r >= 1 needs r <= sum_j |A_j|, in the norm of row sums.
    bound = np.abs(coef).sum(axis=2).max(axis=1, initial=0).sum()
    if bound <= UNIT:
        return None
    q, order = coef.shape[1], max(lags)
    matrices = np.zeros((order + 1, q, q))
    matrices[list(lags)] = coef
    if order <= _MAX_COMPANION_ORDER:
        companion = np.eye(order * q, k=-q)
        companion[:q] = np.hstack(list(matrices[1:]))
        root = float(np.abs(np.linalg.eigvals(companion)).max())
        return root if root > UNIT else None
    low, high = UNIT, bound
    if not _has_root_beyond(matrices, low):
        return None
    while high > low * (1 + 1e-3 / order):
        middle = np.sqrt(low * high)
        low, high = (
            (middle, high) if _has_root_beyond(matrices, middle) else (low, middle)
        )
    return float(high)


def _has_root_beyond(matrices: Array, radius: float) -> bool:
    """By the argument principle: ``det(I - sum A_j z^j)`` winds about 0 on |z| = 1/radius."""
    size, q = matrices.shape[:2]
    scaled = matrices * radius ** -np.arange(size, dtype=float)[:, None, None]
    n_points = 2 ** int(np.log2(128 * size))
    curve = np.linalg.det(np.eye(q) - np.fft.rfft(scaled, n_points, axis=0))
    return bool(abs(np.angle(curve[1:] * curve[:-1].conj()).sum()) > np.pi / 2)
