"""Lassos of any shape: the estimator's own ``warm_start``, from the largest alpha down."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ..._fit.describe import describe
from ..._fit.fitting import fit
from ..._fit.predictions import output
from ..._fit.report import Needs
from ..._likelihood.target import Target
from ..._linalg import Array
from .protocol import Declined, Described, Job, Path, declining_on, serve


def _fits(job: Job) -> Iterator[tuple[int, Any]]:
    """Each value's position, and its fit, which is valid until the next is asked for."""
    if len(job.values) < WarmStartPath.min_length or job.model.selection != "cyclic":
        raise Declined
    data, model = job.data, clone(job.model).set_params(warm_start=True)
    if sparse.issparse(data.X):  # the form that the solver would make for each value
        data = data.changed(X=data.X.tocsc())
    for position in np.argsort(job.values)[::-1].tolist():
        alpha = job.values[position]
        if model is not None:
            with declining_on(TypeError, ValueError), warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                fit(model.set_params(alpha=alpha), data)
            # A fit that stops at max_iter depends on its start, so the rest start cold.
            model = model if np.max(model.n_iter_) < model.max_iter else None
        yield position, job.fit(data, alpha=alpha) if model is None else model


class WarmStartPath(Path):
    #: Fewer values are too far apart to repay the second fit of the winner.
    parameter, min_length = "alpha", 8

    def predict(self, job: Job, X: Any, target: Target) -> list[Array]:
        with declining_on(TypeError, ValueError):
            outputs = {at: output(model, X, target, {}) for at, model in _fits(job)}
        return [outputs[position] for position in range(len(outputs))]

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        for position, model in _fits(job):
            with declining_on(ValueError):
                described = describe(model, job.data)
            yield [position], described


serve(WarmStartPath(), "MultiTaskLasso", "MultiTaskElasticNet")
