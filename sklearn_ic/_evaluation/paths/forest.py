"""Forests: the first m trees of a large one are the forest of m trees."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from ..._fit.report import Needs
from ..._likelihood.target import Target
from ..._linalg import Array
from ...rules._ensemble import FORESTS, growing_bags, member_predictions
from .protocol import Declined, Described, Job, SizePath, serve


class ForestPath(SizePath):
    def predict(self, job: Job, X: Any, target: Target) -> list[Array]:
        if job.data.target(job.model).y.shape[1:] != target.y.shape[1:]:
            raise Declined  # these rows lack a class
        largest, sizes = job.fit(n_estimators=max(job.values)), set(job.values)
        totals = enumerate(accumulate(member_predictions(largest, X, target)), start=1)
        means = {size: total / size for size, total in totals if size in sizes}
        return [means[size] for size in job.values]

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        if not job.model.bootstrap:
            yield from super().describe(job, needs)
            return
        sizes = sorted(set(job.values))
        bags = growing_bags(job.fit(n_estimators=sizes[-1]), job.data, sizes)
        by_size = dict(zip(sizes, bags, strict=True))
        for position, size in enumerate(job.values):
            yield [position], by_size[size]


serve(ForestPath("n_estimators"), *FORESTS)
