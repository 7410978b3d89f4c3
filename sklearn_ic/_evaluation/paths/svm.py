"""Support vector machines: one kernel matrix serves every C or nu.

A matrix product gives it far sooner than libsvm, which takes the rows pair by pair.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.utils import check_array
from sklearn.utils.extmath import safe_sparse_dot

from ..._fit.data import Data
from ..._fit.describe import describe
from ..._fit.predictions import output_from
from ..._fit.report import Needs
from ..._likelihood.target import Target
from ..._linalg import Array, Matrix
from ..._metrics import Responses
from .protocol import Declined, Described, Job, Path, declining_on, serve

#: The matrix then takes about the 200 MB of libsvm's own cache.
_MAX_ROWS = 5000
#: Beyond this a single fit, which reads only its support vectors' rows, can be quicker.
_MAX_ROWS_FOR_ONE = 1500
_KERNELS = ("rbf", "linear", "poly", "sigmoid")
#: With so many columns, inner products are sooner looked up than computed again. They are
#: kept for all the kernels and refits, if there is room for both matrices.
_MIN_COLUMNS_KEPT, _MAX_ROWS_KEPT = 100, 3500


def _products(job: Job, X: Any) -> tuple[Array, Array]:
    """The inner products of the rows X with the training rows, as a new array, and the
    squared lengths of the former. X is None for the training rows themselves."""
    whole, train, predicted = job.origin or (job.data, slice(None), None)
    matrix = whole.matrix
    if matrix.shape[1] >= _MIN_COLUMNS_KEPT and whole.n_rows <= _MAX_ROWS_KEPT:
        gram = whole.once("inner products", lambda: _times(matrix, matrix))
        if X is None or predicted is not None:
            rows = train if X is None else predicted
            return np.array(gram[rows][:, train], order="C"), gram.diagonal()[rows]
    with declining_on(TypeError, ValueError):
        X = job.data.matrix if X is None else check_array(X, accept_sparse="csr")
    return _times(X, job.data.matrix), _squared_lengths(X)


def _times(left: Matrix, right: Matrix) -> Array:
    return safe_sparse_dot(
        left.astype(float, copy=False),
        right.astype(float, copy=False).T,
        dense_output=True,
    )


def _squared_lengths(X: Matrix) -> Array:
    X = X.astype(float)
    return (X.multiply(X) if sparse.issparse(X) else X * X) @ np.ones(X.shape[1])


def _gamma(model: Any, X: Matrix) -> float:
    if model.gamma != "scale":
        return 1 / X.shape[1] if model.gamma == "auto" else model.gamma
    X = X.astype(float)
    variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
    return 1 / (X.shape[1] * variance or 1)


def _kernel(job: Job, X: Any = None) -> Array:
    """The kernel between the rows X, by default the training rows, and the latter.

    It is formed in place, since fresh matrices of this size cost more than the arithmetic.
    """
    model, gamma = job.model, _gamma(job.model, job.data.matrix)
    kernel, lengths = _products(job, X)
    if model.kernel == "rbf":
        kernel *= 2 * gamma
        kernel -= gamma * lengths[:, None]
        kernel -= gamma * _squared_lengths(job.data.matrix)
        np.exp(kernel.clip(-700, 0, out=kernel), out=kernel)
    elif model.kernel != "linear":
        kernel *= gamma
        kernel += model.coef0
        if model.kernel == "poly":
            kernel **= model.degree
        else:
            np.tanh(kernel, out=kernel)
    if not np.isfinite(kernel.sum()):
        raise Declined
    return kernel


def _fits(job: Job, parameter: str) -> Iterator[tuple[Any, Data]]:
    """Each value's real fit to the kernel matrix, and the data that holds that matrix."""
    max_rows = _MAX_ROWS if len(job.values) > 1 else _MAX_ROWS_FOR_ONE
    if job.data.n_rows > max_rows or job.model.kernel not in _KERNELS:
        raise Declined
    if not job.data.weights.all():
        raise Declined  # libsvm drops such rows, but not their columns of the kernel
    job.check()
    data = job.data.changed(X=_kernel(job))
    for value in job.values:
        with config_context(assume_finite=True):
            model = job.fit(data, kernel="precomputed", **{parameter: value})
        yield model, data


class KernelPath(Path):
    gives_labels, checks_sample, min_length = False, True, 1

    def __init__(self, parameter: str) -> None:
        self.parameter = parameter

    def respond(
        self, job: Job, X: Any, target: Target
    ) -> list[tuple[Array, Responses]]:
        """From real fits: an SVC's labels need not follow its scores or probabilities."""
        fits = [model for model, _ in _fits(job, self.parameter)]
        across = _kernel(job, X)
        answers = (Responses.of_fit(model, across, target, {}) for model in fits)
        return [(output_from(a.respond, a.model, target), a) for a in answers]

    def describe(self, job: Job, needs: Needs) -> Iterator[Described]:
        for position, (model, data) in enumerate(_fits(job, self.parameter)):
            with config_context(assume_finite=True):
                described = describe(model, data)
            yield [position], described


serve(KernelPath("C"), "SVC", "SVR", "NuSVR")
serve(KernelPath("nu"), "NuSVC")
