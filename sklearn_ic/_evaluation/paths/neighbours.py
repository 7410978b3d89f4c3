"""Neighbours: one query for the largest k or radius serves every smaller one."""

from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.utils import check_array

from ..._fit.report import Needs
from ..._likelihood.target import Target
from ..._linalg import Array
from ...rules._neighbors import Nearest, describe_neighbours, neighbour_means
from ...rules._radius_neighbors import describe_radii
from .protocol import Declined, Described, Job, Path, SizePath, declining_on, serve


class NeighboursPath(SizePath):
    is_nested, is_smoother, takes_weights, checks_sample = False, True, False, True

    def predict(self, job: Job, X: Any, target: Target) -> list[Array]:
        y = job.data.target(job.model).y
        if y.shape[1:] != target.y.shape[1:]:
            raise Declined  # these rows lack a class
        with declining_on(TypeError, ValueError):
            X = check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32])
        means = {
            position: neighbour_means(job.model, y, first(job.values[position]))
            for position, first in _queries(job, X)
        }
        return [means[position] for position in range(len(means))]

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        target = job.data.target(job.model)
        for position, first in _queries(job):
            k = job.values[position]
            yield (
                [position],
                describe_neighbours(job.model, target, first(k), first(k + 1)),
            )


def _queries(job: Job, X: Any = None) -> Iterator[tuple[int, Callable[[int], Nearest]]]:
    """Each value's position, with a function from k to the k nearest rows of X."""
    job.check()
    n_rows = job.data.n_rows
    if max(job.values) > n_rows or job.model.metric == "precomputed":
        raise Declined
    # From n / 2 neighbours up the estimator searches by brute force, and ties fall
    # differently; each side of that line gets its own query.
    for is_large in (False, True):
        side = [i for i, k in enumerate(job.values) if (k >= n_rows // 2) == is_large]
        if side:
            largest = max(job.values[position] for position in side)
            first = _query(job, job.data.matrix if X is None else X, largest)
            yield from ((position, first) for position in side)


def _query(job: Job, X: Any, largest: int) -> Callable[[int], Nearest]:
    data, model = job.data, job.model
    is_shareable = isinstance(model.metric, str) and not model.metric_params
    if X is not data.matrix or not is_shareable:
        return _new_query(job, X, largest)
    # Candidates that differ only in `weights` are adjacent, and have the same neighbours.
    key = largest, model.algorithm, model.leaf_size, model.metric, model.p
    latest: dict[Hashable, Callable[[int], Nearest]] = data.once("nearest", dict)
    if (first := latest.get(key)) is None:
        latest.clear()
        latest[key] = first = _new_query(job, X, largest)
    return first


def _new_query(job: Job, X: Any, largest: int) -> Callable[[int], Nearest]:
    data = job.data
    model = job.fit(data.changed(X=data.matrix), n_neighbors=largest)
    distances, rows = model.kneighbors(X, min(largest + 2, data.n_rows))

    @lru_cache(maxsize=2 + 1_000_000 // rows.size)
    def first(k: int) -> Nearest:
        if k >= distances.shape[1]:
            return distances, rows
        near, which = distances[:, :k], rows[:, :k]
        tied = np.flatnonzero(distances[:, k] - near[:, -1] <= 1e-9 * near[:, -1])
        if len(tied):  # which of two equally near rows is kept depends on k
            near, which = near.copy(), which.copy()
            near[tied], which[tied] = model.kneighbors(X[tied], k)
        return near, which

    return first


class RadiusPath(Path):
    parameter, takes_weights, checks_sample = "radius", False, True

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        largest = job.fit(radius=max(job.values))
        with declining_on(ValueError):
            descriptions = describe_radii(largest, job.data, job.values)
        for position, described in enumerate(descriptions):
            yield [position], described


serve(RadiusPath(), "RadiusNeighborsRegressor", "RadiusNeighborsClassifier")
serve(NeighboursPath("n_neighbors"), "KNeighborsRegressor", "KNeighborsClassifier")
