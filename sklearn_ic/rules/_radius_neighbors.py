"""Neighbours within a radius, whose leave-one-out is exact."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from .._fit.data import Data, take_rows
from .._fit.description import Description
from .._fit.registry import rule_for
from .._likelihood.target import Target, along_rows
from .._linalg import Array
from ._neighbors import SMOOTHER, neighbour_weights

#: Rows are queried in blocks that could have about this many neighbours in all.
_MAX_PAIRS = 2_000_000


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
        # Brute force leaves round-off in a row's distance from itself.
        pairs.distances[pairs.neighbours == own[rows]] = 0
        return pairs

    def where(self, mask: Array) -> _Pairs:
        return _Pairs(*(part[mask] for part in self))

    def weights(self, model: Any, n_rows: int) -> Array:
        rows, _, distances = self
        if callable(model.weights) and len(rows):
            parts = np.split(distances, np.flatnonzero(np.diff(rows)) + 1)
            return np.concatenate(
                [neighbour_weights(model, part[None])[0] for part in parts]
            )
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


@rule_for("RadiusNeighborsRegressor", "RadiusNeighborsClassifier", **SMOOTHER)
def _radius_neighbours(model: Any, data: Data) -> Description:
    return describe_radii(model, data, [model.radius])[0]
