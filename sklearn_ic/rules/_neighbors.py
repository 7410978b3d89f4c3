"""Neighbours, whose leave-one-out is exact."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.utils import gen_batches
from sklearn.utils.validation import validate_data

from .._fit.data import Data, take_rows
from .._fit.description import Description
from .._fit.registry import always, declare, rule_for
from .._likelihood.target import Target, along_rows
from .._linalg import Array
from .._linalg.rowwise import row_sums

#: The distances and indices of each row's nearest training rows.
Nearest = tuple[Array, Array]
#: Rows are queried in blocks that could have about this many neighbours in all.
_MAX_PAIRS = 2_000_000
_SMOOTHER = {
    "df_source": "the smoother's trace",
    "holdout_source": "exact",
    "holds_rows": always(False),
}


def _weights(model: Any, distances: Array) -> Array:
    if callable(model.weights):
        return np.asarray(model.weights(distances), dtype=float)
    if model.weights == "distance":
        touching = distances == 0
        inverse = 1 / np.where(touching, 1, distances)
        return np.where(touching.any(axis=1, keepdims=True), touching, inverse)
    return np.ones(distances.shape)


def neighbour_means(model: Any, y: Array, nearest: Nearest) -> Array:
    """It divides last, so that equal votes give exactly equal probabilities."""
    weights = _weights(model, nearest[0])
    ends = np.arange(len(weights) + 1) * weights.shape[1]
    parts = weights.ravel(), nearest[1].ravel(), ends
    totals = sparse.csr_array(parts, (len(weights), len(y))) @ y
    return totals / along_rows(row_sums(weights)[:, 0], totals)


def describe_neighbours(
    model: Any, target: Target, nearest: Nearest, one_more: Nearest
) -> Description:
    """Describe a fit from its k nearest rows, and the k + 1 nearest for holdouts."""
    itself = np.arange(len(target.y))[:, None]
    weights = _weights(model, nearest[0])
    rows, places = np.nonzero(nearest[1] == itself)

    def holdout() -> Array | None:
        if one_more[1].shape == nearest[1].shape:  # k is n, so no row can be spared
            return None
        other = one_more[1] != itself
        other[other.all(axis=1), -1] = False  # hidden behind its own duplicates
        distances, rows = (part[other].reshape(len(itself), -1) for part in one_more)
        return neighbour_means(model, target.y, (distances, rows))

    return Description(
        df=target.n_free
        * float(np.sum(weights[rows, places] / row_sums(weights)[rows, 0])),
        prediction=neighbour_means(model, target.y, nearest),
        holdout=holdout,
        capacity=np.inf,
    )


@rule_for("KNeighborsRegressor", "KNeighborsClassifier", **_SMOOTHER)
def _nearest_neighbours(model: Any, data: Data) -> Description:
    k = model.n_neighbors
    nearest, one_more = (
        model.kneighbors(data.X, size) for size in (k, min(k + 1, data.n_rows))
    )
    return describe_neighbours(model, data.target(model), nearest, one_more)


class _Pairs(NamedTuple):
    """Rows of a block, counted from 0 and in order, each with one of its neighbours."""

    rows: Array
    neighbours: Array
    distances: Array

    @classmethod
    def within(cls, radius: float, model: Any, X: Any, own: Array) -> _Pairs:
        near, which = model.radius_neighbors(take_rows(X, own), radius)
        rows = np.repeat(np.arange(len(own)), list(map(len, which)))
        pairs = cls(rows, np.concatenate(which), np.concatenate(near))
        pairs.distances[pairs.neighbours == own[rows]] = (
            0  # brute force leaves round-off
        )
        return pairs

    def where(self, mask: Array) -> _Pairs:
        return _Pairs(*(part[mask] for part in self))

    def weights(self, model: Any, n_rows: int) -> Array:
        rows, _, distances = self
        if callable(model.weights) and len(rows):
            parts = np.split(distances, np.flatnonzero(np.diff(rows)) + 1)
            return np.concatenate([_weights(model, part[None])[0] for part in parts])
        if model.weights != "distance":
            return np.ones(len(rows))
        touching = distances == 0
        has_touching = np.bincount(rows, touching, n_rows)[rows] > 0
        return np.where(has_touching, touching, 1 / np.where(touching, 1, distances))

    def smooth(self, model: Any, target: Target, own: Array) -> tuple[Array, float]:
        """Each row's mean of its neighbours, or of all y if it has none; and the trace."""
        ends = np.searchsorted(self.rows, np.arange(len(own) + 1))
        parts = self.weights(model, len(own)), self.neighbours, ends
        smoother = sparse.csr_array(parts, (len(own), len(target.y)))
        totals = smoother @ np.ones(len(target.y))
        sums = np.where(
            along_rows(totals == 0, target.y), target.mean, smoother @ target.y
        )
        totals[totals == 0] = 1
        trace = np.sum(smoother.diagonal(own[0]) / totals)
        return sums / along_rows(totals, sums), trace


def describe_radii(model: Any, data: Data, radii: Sequence[float]) -> list[Description]:
    """Describe the fit at each radius, from one query of each row for the largest."""
    target, traces = data.target(model), np.zeros(len(radii))
    fitted, holdouts = np.empty((2, len(radii), *target.y.shape))
    for block in gen_batches(data.n_rows, _MAX_PAIRS // data.n_rows + 100):
        own, pairs = np.arange(block.start, block.stop), None
        for at in np.argsort(radii)[::-1].tolist():
            # Round-off decides whether a row at the very radius is inside.
            if pairs is None or np.any(np.abs(pairs.distances / radii[at] - 1) < 1e-9):
                pairs = _Pairs.within(radii[at], model, data.X, own)
            else:
                pairs = pairs.where(pairs.distances < radii[at])
            fitted[at, block], trace = pairs.smooth(model, target, own)
            others = pairs.where(pairs.neighbours != own[pairs.rows])
            holdouts[at, block], _ = others.smooth(model, target, own)
            traces[at] += trace
    return [
        Description(
            target.n_free * trace,
            prediction=means,
            holdout=holdout.copy,
            capacity=np.inf,
        )
        for trace, means, holdout in zip(traces, fitted, holdouts, strict=True)
    ]


@rule_for("RadiusNeighborsRegressor", "RadiusNeighborsClassifier", **_SMOOTHER)
def _radius_neighbours(model: Any, data: Data) -> Description:
    return describe_radii(model, data, [model.radius])[0]


def _centroid_probabilities(model: Any, X: Any) -> Array:
    """The softmax of ``2 ln prior - d^2``, for distances d in within-class deviations.

    The estimator's own method goes through X once for each class.
    """
    X = validate_data(model, X, reset=False, accept_sparse="csr", dtype=float)
    spread = np.where(model.within_class_std_dev_ == 0, 1, model.within_class_std_dev_)
    # A row's own length is the same for every class, so it is left out of d^2.
    centre = model.centroids_.mean(axis=0)
    slopes = 2 * (model.centroids_ - centre) / spread**2
    middles = np.sum(slopes * (model.centroids_ + centre), axis=1) / 2
    return softmax(X @ slopes.T - middles + 2 * np.log(model.class_prior_), axis=1)


declare("NearestCentroid", quick_methods={"predict_proba": _centroid_probabilities})
