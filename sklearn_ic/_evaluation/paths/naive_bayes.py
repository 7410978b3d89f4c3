"""Naive Bayes: the counts do not depend on ``alpha``.

All rows but the last are counted once. For each value, a copy takes the last row through
``partial_fit``, which smooths the counts anew.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from ..._fit.describe import describe
from ..._fit.predictions import output
from ..._fit.report import Needs
from ..._likelihood.target import Target
from ..._linalg import Array
from .protocol import Declined, Described, Job, Path, declining_on, serve


def _fits(job: Job) -> Iterator[Any]:
    data, n_rows = job.data, job.data.n_rows
    if n_rows < 2 or not data.weights[-1]:
        raise Declined
    most, last = data.take(np.arange(n_rows - 1)), data.take(np.array([n_rows - 1]))
    counted = job.fit(most)
    if last.labels[0, 0] not in counted.classes_:
        raise Declined
    for alpha in job.values:
        model = deepcopy(counted).set_params(alpha=alpha)
        with declining_on(ValueError):
            model.partial_fit(last.X, last.y, **last.params)
        yield model


class CountsPath(Path):
    parameter, min_length = "alpha", 3

    def predict(self, job: Job, X: Any, target: Target) -> list[Array]:
        with declining_on(IndexError, ValueError):  # as for a category that is new
            return [output(model, X, target, {}) for model in _fits(job)]

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        for position, model in enumerate(_fits(job)):
            with declining_on(ValueError):
                described = describe(model, job.data)
            yield [position], described


serve(CountsPath(), "MultinomialNB", "BernoulliNB", "ComplementNB", "CategoricalNB")
