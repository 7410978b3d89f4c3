"""Forests: the first m trees of a large one are the forest of m trees."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...rules._ensemble import FORESTS, growing_bags
from ...rules._explain import complete
from .boosting import grow_once
from .protocol import Declined, Job, Shared, is_size, member, path_for


@path_for(*FORESTS, parameter="n_estimators", accepts=is_size)
def _forest(job: Job) -> Iterator[Shared]:
    if job.model.oob_score:
        raise Declined
    sizes = sorted(set(job.values))
    largest = job.fit(n_estimators=sizes[-1])

    def first(forest: Any, size: int) -> Any:
        return member(forest, n_estimators=size, estimators_=forest.estimators_[:size])

    def build(size: int) -> Any:
        return first(largest, size)

    if not largest.bootstrap:

        def stages(forest: Any, method: str) -> Iterator[Any]:
            return (getattr(first(forest, size), method)(job.data.X) for size in sizes)

        yield from grow_once(job, largest, stages, build)
        return
    for size, described in zip(
        sizes, growing_bags(largest, job.data, sizes), strict=True
    ):
        for position in job.positions(size):
            yield [position], complete(described, largest, job.data), build
