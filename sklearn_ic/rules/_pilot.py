"""A rough model of the data, which shows how much of it is noise.

It depends on the data alone, so that every candidate meets the same draws.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from .._maths import Array
from .._maths.design import Design
from .._maths.families import Categorical
from .._maths.softmax import fit_link, normalised
from .._maths.spectrum import decompose
from .._maths.target import Target
from ._data import Data

_MOST_COLUMNS = 200
_MOST_NEIGHBOURS = 2000


class Pilot(NamedTuple):
    """Out-of-sample predictions, and orthonormal directions of the inputs."""

    prediction: Array
    basis: Array
    #: The share of the variance that the predictions explain.
    explained: float


def pilot_for(data: Data, target: Target) -> Pilot:
    return data.once(("pilot", target), lambda: _fit_pilot(data.X, target))


def _fit_pilot(X: Any, target: Target) -> Pilot:
    """Take the best of ridge, nearest neighbours and their mean, by leave-one-out."""
    features = _standard_features(X, len(target.y))
    linear, basis = _ridge(features, target)
    options = [linear]
    for local in _neighbours(features, target):
        options += [local, (linear + local) / 2]

    def loss(mu: Array) -> float:
        if target.classes:
            return -Categorical().profile(target, mu).log_likelihood
        return float(np.sum(target.weights @ (target.y - mu) ** 2 / target.spread))

    best = min(options, key=loss)
    left = np.sum(target.weights @ (target.y - best) ** 2) / target.n_obs
    return Pilot(best, basis, float(1 - left / np.sum(target.spread)))


def _standard_features(X: Any, n_rows: int) -> Array:
    if not sparse.issparse(X):
        table, columns = (
            np.asarray(X, object if isinstance(X, list) else None),
            [np.zeros(n_rows)],
        )
        for column in table.reshape(n_rows, -1).T:
            with suppress(TypeError, ValueError):  # text says nothing to this model
                columns.append(column.astype(float))
        X = np.ma.masked_invalid(np.column_stack(columns))
        spread = X.std(axis=0).filled(0)
        X = (X - X.mean(axis=0)).filled(0) / np.where(spread > 0, spread, 1)
    if X.shape[1] > _MOST_COLUMNS:
        u, s, _ = randomized_svd(
            X, min(_MOST_COLUMNS, n_rows), n_iter=1, random_state=0
        )
        return u * s
    return X.toarray().astype(float) if sparse.issparse(X) else X


def _ridge(features: Array, target: Target) -> tuple[Array, Array]:
    weights = target.weights / target.weights.mean()
    y = target.y.reshape(len(weights), -1)
    centred = y - target.mean
    spectrum = decompose(Design(features, weights, True), least_ridge=1.0)
    z = np.vstack([block for _, block in spectrum.blocks()])
    projected = z.T @ (weights[:, None] * centred)
    ridges = (
        (spectrum.values.sum() or 1.0) / max(z.shape[1], 1) * np.logspace(-4, 3, 15)
    )
    room = np.maximum(1 - weights[:, None] * spectrum.influence(ridges), 1e-9)
    residuals = min(
        (
            (centred - z @ (projected * inverse[:, None])) / left[:, None]
            for inverse, left in zip(spectrum.inverse(ridges).T, room.T, strict=True)
        ),
        key=lambda r: np.sum(weights @ r**2 / target.spread),
    )
    basis = np.column_stack([np.ones(len(z)), z[:, : len(z) // 2]])
    basis *= np.sqrt(weights)[:, None]
    basis /= np.linalg.norm(basis, axis=0)
    prediction = y - residuals
    if not target.classes:
        return prediction.reshape(target.y.shape), basis
    if target.n_outputs > 1:
        return normalised(prediction.clip(0.5 / len(y), 1), target), basis
    return fit_link(prediction, target)(prediction), basis


def _neighbours(features: Array, target: Target) -> list[Array]:
    from sklearn.neighbors import NearestNeighbors

    used = np.flatnonzero(target.counts > 0)
    if len(used) < 12:
        return []
    # Ordering by value keeps the subsample independent of the order of the rows.
    used = used[np.argsort(features[used].sum(axis=1), kind="stable")]
    used = used[:: -(-len(used) // _MOST_NEIGHBOURS)]
    finder = NearestNeighbors(n_neighbors=11, algorithm="brute").fit(features[used])
    near = used[finder.kneighbors(features, return_distance=False)]
    own = near == np.arange(len(near))[:, None]
    near = np.take_along_axis(near, np.argsort(own, axis=1, kind="stable"), axis=1)
    prior = 0.3 * bool(target.classes)
    return [
        (target.y[near[:, :k]].sum(axis=1) + prior * target.mean) / (k + prior)
        for k in (3, 10)
    ]
