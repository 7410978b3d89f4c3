"""Kernel densities, whose leave-one-out is exact."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import pairwise_distances

from .._fit.data import Data
from .._fit.description import Density
from .._fit.pipelines import same_values
from .._fit.registry import rule_for
from .._fit.status import COLLAPSED, OK
from .._likelihood.gaussians import rounding_variance
from .._linalg import Array

#: The height at u bandwidths from the centre, for u <= 1.
_COMPACT = {
    "tophat": lambda u: 1.0 * (u < 1),
    "epanechnikov": lambda u: 1 - u * u,
    "linear": lambda u: 1 - u,
    "cosine": lambda u: np.cos(np.pi / 2 * u) * (u < 1),
}
#: Beyond so many bandwidths the other kernels are below ``exp(-60)``. That is round-off
#: in any sum of heights above ``exp(_ISOLATED)``.
_REACH, _ISOLATED = {"gaussian": 11.0, "exponential": 60.0}, -15.0
#: Under these, two rows are at least as far apart as they are in any one column.
_MINKOWSKI = (
    "euclidean",
    "l2",
    "manhattan",
    "l1",
    "cityblock",
    "chebyshev",
    "minkowski",
)
_BLOCK, _MAX_DISTANCES = 128, 1_000_000


def _near_blocks(X: Array, reach: float) -> Iterator[tuple[Array, Array]]:
    """Blocks of rows that lie together, each with all the rows within `reach` and more."""
    order = KDTree(X).indices
    starts = np.arange(0, len(X), _BLOCK)
    low, high = (f.reduceat(X[order], starts) for f in (np.minimum, np.maximum))
    blocks = np.split(order, starts[1:])
    for number, block in enumerate(blocks):
        gaps = np.maximum(low - high[number], low[number] - high).max(axis=1)
        near = [i for i in np.flatnonzero(gaps <= reach).tolist() if i != number]
        yield block, np.concatenate([block, *(blocks[i] for i in near)])


def _log_sums_of_others(model: Any, X: Array, counts: Array) -> Array:
    """``ln sum_(j != i) counts_j K(d_ij / bandwidth)`` of each row i, with ``K(0) = 1``."""

    def log_sums(rows: Array, columns: Array) -> Array:
        options, columns = model.metric_params or {}, columns[counts[columns] > 0]
        if not len(columns):
            return np.full(len(rows), -np.inf)
        n_parts = min(len(rows) * len(columns) // _MAX_DISTANCES + 1, len(rows))
        sums, others = [], X[columns]
        for part in np.array_split(rows, n_parts):
            u = pairwise_distances(X[part], others, model.metric, **options)
            u /= model.bandwidth_
            u[part[:, None] == columns] = 1e100
            sums.append(_log_sums(model.kernel, u, counts[columns]))
        return np.concatenate(sums)

    reach = model.bandwidth_ * _REACH.get(model.kernel, 1.0)
    if model.metric not in _MINKOWSKI or "w" in (model.metric_params or {}):
        reach = np.inf
    sums = np.empty(len(X))
    for rows, columns in _near_blocks(X, reach):
        sums[rows] = log_sums(rows, columns)
        isolated = rows[sums[rows] < _ISOLATED]
        if model.kernel in _REACH and len(isolated) and len(columns) < len(X):
            sums[isolated] = log_sums(isolated, np.arange(len(X)))
    return sums


def _log_sums(kernel: str, u: Array, counts: Array) -> Array:
    """It overwrites the scaled distances u, of shape (rows, columns)."""
    if kernel in _COMPACT:
        return np.log(_COMPACT[kernel](np.minimum(u, 1, out=u)) @ counts)
    if kernel == "gaussian":
        u *= u
        u /= 2
    least = u.min(axis=1, keepdims=True)
    heights = np.exp(np.maximum(np.subtract(least, u, out=u), -500, out=u), out=u)
    return np.where(
        least[:, 0] < 1e100, np.log(heights @ counts) - least[:, 0], -np.inf
    )


def _holds_rows(model: Any, data: Data) -> bool:
    """In any order, since the rule reads only the bandwidth from the fit."""
    stored, given = np.asarray(model.tree_.data), data.dense
    return same_values(np.sort(stored, axis=0), np.sort(given, axis=0))


@rule_for(
    "KernelDensity",
    holds_rows=_holds_rows,
    df_source="the held-out gap",
    holdout_source="exact",
)
def _kernel_density(model: Any, data: Data) -> Density:
    X, counts = data.dense, data.rows.counts
    alone = clone(model).set_params(bandwidth=model.bandwidth_).fit(X[:1])
    peak = alone.score_samples(X[:1])[0]
    left_out = np.minimum(counts, 1) if data.rows.weight_type == "frequency" else counts
    centred = X - X.mean(axis=0) * (model.metric == "euclidean")
    with (
        np.errstate(divide="ignore"),
        config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        of_others = _log_sums_of_others(model, centred, counts)
        everyone, others = np.logaddexp(of_others, np.log([counts, counts - left_out]))
    total = counts.sum()
    rounding = data.once("rounding", lambda: rounding_variance(X))
    too_narrow = model.bandwidth_**2 < rounding.min() and len(
        np.unique(X, axis=0)
    ) < len(X)
    return Density(
        peak + everyone - np.log(total),
        holdout=peak + others - np.log(np.maximum(total - left_out, 1e-300)),
        flag=COLLAPSED if too_narrow else OK,
    )
