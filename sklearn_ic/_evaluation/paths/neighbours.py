"""Nearest neighbours: one query for the largest k serves every smaller one."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ...rules._explain import complete
from ...rules._neighbors import Nearest, describe_neighbours
from .protocol import Declined, Job, Shared, is_size, member, path_for


@path_for(
    "KNeighborsRegressor",
    "KNeighborsClassifier",
    parameter="n_neighbors",
    accepts=is_size,
    takes_weights=False,
)
def _neighbours(job: Job) -> Iterator[Shared]:
    data = job.data
    if max(job.values) > data.n_rows or job.model.metric == "precomputed":
        raise Declined
    # From n / 2 neighbours up the estimator searches by brute force, and ties fall
    # differently; each side of that line gets its own query.
    for is_large in (False, True):
        side = [
            i for i, k in enumerate(job.values) if (k >= data.n_rows // 2) == is_large
        ]
        if side:
            yield from _from_one_query(job, side)


def _from_one_query(job: Job, positions: list[int]) -> Iterator[Shared]:
    data = job.data
    largest = max(job.values[position] for position in positions)
    model = member(job.model, n_neighbors=largest).fit(data.matrix, data.y)
    distances, rows = model.kneighbors(data.matrix, min(largest + 2, data.n_rows))

    @lru_cache(maxsize=2)
    def first(k: int) -> Nearest:
        if k >= distances.shape[1]:
            return distances, rows
        near, which = distances[:, :k], rows[:, :k]
        tied = np.flatnonzero(distances[:, k] - near[:, -1] <= 1e-9 * near[:, -1])
        if len(tied):  # which of two equally near rows is kept depends on k
            near, which = near.copy(), which.copy()
            near[tied], which[tied] = model.kneighbors(data.matrix[tied], k)
        return near, which

    for position in positions:
        k = job.values[position]
        described = describe_neighbours(
            model, data.target(model), first(k), first(k + 1)
        )
        yield (
            [position],
            complete(described, model, data),
            lambda k: job.fit(n_neighbors=k),
        )
