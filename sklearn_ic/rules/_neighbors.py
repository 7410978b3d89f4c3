"""Nearest neighbours, whose leave-one-out is exact."""

from typing import Any

import numpy as np
from scipy import sparse

from .._fit.data import Data
from .._fit.description import Description
from .._fit.registry import always, rule_for
from .._likelihood.target import Target, along_rows
from .._linalg import Array
from .._linalg.rowwise import row_sums

#: The distances and indices of each row's nearest training rows.
Nearest = tuple[Array, Array]
SMOOTHER = {
    "df_source": "the smoother's trace",
    "holdout_source": "exact",
    "holds_rows": always(False),
}


def neighbour_weights(model: Any, distances: Array) -> Array:
    if callable(model.weights):
        return np.asarray(model.weights(distances), dtype=float)
    if model.weights == "distance":
        touching = distances == 0
        inverse = 1 / np.where(touching, 1, distances)
        return np.where(touching.any(axis=1, keepdims=True), touching, inverse)
    return np.ones(distances.shape)


def neighbour_means(model: Any, y: Array, nearest: Nearest) -> Array:
    """It divides last, so that equal votes give exactly equal probabilities."""
    weights = neighbour_weights(model, nearest[0])
    ends = np.arange(len(weights) + 1) * weights.shape[1]
    parts = weights.ravel(), nearest[1].ravel(), ends
    totals = sparse.csr_array(parts, (len(weights), len(y))) @ y
    return totals / along_rows(row_sums(weights)[:, 0], totals)


def describe_neighbours(
    model: Any, target: Target, nearest: Nearest, one_more: Nearest
) -> Description:
    """Describe a fit from its k nearest rows, and the k + 1 nearest for holdouts."""
    itself = np.arange(len(target.y))[:, None]
    weights = neighbour_weights(model, nearest[0])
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


@rule_for("KNeighborsRegressor", "KNeighborsClassifier", **SMOOTHER)
def _nearest_neighbours(model: Any, data: Data) -> Description:
    k = model.n_neighbors
    nearest, one_more = (
        model.kneighbors(data.X, size) for size in (k, min(k + 1, data.n_rows))
    )
    return describe_neighbours(model, data.target(model), nearest, one_more)
