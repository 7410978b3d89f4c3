"""Partial least squares: the first m components of a large fit are the fit of m."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..._fit.fitting import guarded
from ..._fit.report import Needs
from ..._likelihood.target import Target
from ..._linalg import Array
from ...rules._cross_decomposition import describe_components
from .protocol import Described, Job, SizePath, declining_on, serve


def _predictions(largest: Any, job: Job, scores: Array) -> list[Array]:
    """The scores times the loadings of y, on the scale of y."""
    y = job.data.values
    spread = y.std(axis=0, ddof=1) if largest.scale else 1.0
    loadings = largest.y_loadings_.T * np.where(spread == 0, 1.0, spread)
    fitted = (scores[:, :size] @ loadings[:size] for size in job.values)
    return [values.reshape(-1, *y.shape[1:]) + y.mean(axis=0) for values in fitted]


class ComponentsPath(SizePath):
    takes_weights = False

    def predict(self, job: Job, X: Any, target: Target) -> list[Array]:
        largest = job.fit(n_components=max(job.values))
        with declining_on(TypeError, ValueError):
            scores = np.asarray(largest.transform(guarded(largest, X)))
        return _predictions(largest, job, scores)

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        largest = job.fit(n_components=max(job.values))
        for position, fitted in enumerate(
            _predictions(largest, job, largest.x_scores_)
        ):
            described = describe_components(largest, job.data, job.values[position])
            yield [position], replace(described, prediction=fitted)


serve(ComponentsPath("n_components"), "PLSRegression")
