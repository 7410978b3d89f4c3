"""L2-penalised GLMs: the estimator's own L-BFGS run, on data prepared once.

Each value starts cold and stops by the estimator's rule, so it reaches the plain
fit's coefficients. A warm start would stop elsewhere within the tolerance.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from ..._compat import (
    logistic_is_one_vs_rest,
    logistic_is_two_column,
    logistic_l1_ratio,
)
from ..._maths import Array
from ..._maths.spectrum import EPS
from ...rules._explain import explain
from ...rules._family import default_family
from ...rules._linear_model import has_log_link
from ...rules._logistic import class_weights
from .protocol import Declined, Job, Shared, linear_member, path_for

#: From scores, one row an output, to each observation's loss and its slopes.
Loss = Callable[[Array], tuple[Array, Array]]


def _descend(
    job: Job, loss: Loss, weights: Array, start: Array, penalties: list[float]
) -> Iterator[tuple[Array, Any, int]]:
    """Minimise ``mean loss + penalty |coef|^2 / 2``; `start` holds the intercepts."""
    model, X = job.model, job.data.matrix
    if model.solver != "lbfgs" or X.dtype != float or model.max_iter < 1:
        raise Declined
    columns = sparse.csr_array(X.T) if sparse.issparse(X) else np.ascontiguousarray(X.T)
    share, p = weights / weights.sum(), X.shape[1]
    first = np.zeros((len(start), p + model.fit_intercept))
    first[:, p:] = start[:, None]

    def objective(flat: Array, penalty: float) -> tuple[float, Array]:
        theta = flat.reshape(first.shape)
        coef, gradient = theta[:, :p], np.empty(first.shape)
        scores = coef @ columns
        if model.fit_intercept:
            scores += theta[:, p:]
        rows, slopes = loss(scores)
        slopes *= share
        gradient[:, :p] = (columns @ slopes.T).T + penalty * coef
        gradient[:, p:] = slopes.sum(axis=1, keepdims=True)
        return share @ rows + penalty / 2 * np.sum(coef * coef), gradient.ravel()

    options = {
        "maxiter": model.max_iter,
        "maxls": 50,
        "gtol": model.tol,
        "ftol": 64 * EPS,
    }
    for penalty in penalties:
        with np.errstate(over="ignore", invalid="ignore"):
            best = minimize(
                objective, first.ravel(), (penalty,), "L-BFGS-B", True, options=options
            )
        if best.status:
            message = f"lbfgs failed to converge: {best.message}. Raise max_iter or scale the data."
            warnings.warn(message, ConvergenceWarning, stacklevel=1)
        theta = best.x.reshape(first.shape)
        yield theta[:, :p], theta[:, p:], min(best.nit, model.max_iter)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _shared(job: Job, members: Iterator[Any]) -> Iterator[Shared]:
    # NumPy and SciPy each bring a BLAS. L-BFGS alternates between them, and on
    # small products their idle threads then cost more than the work.
    X = job.data.matrix
    is_small = sparse.issparse(X) or X.size < 2_000_000
    with _thread_pools().limit(limits=1 if is_small else None, user_api="blas"):
        fits = list(members)
    for position, fit in enumerate(fits):
        yield [position], explain(fit, job.data), partial(_itself, fit)


def _itself(fit: Any, value: float) -> Any:
    return fit


@path_for("LogisticRegression", parameter="C", is_divisible=True)
def _logistic(job: Job) -> Iterator[Shared]:
    model, data = job.model, job.data
    if (
        logistic_l1_ratio(model) != 0
        or logistic_is_one_vs_rest(model)
        or model.solver != "lbfgs"
    ):
        raise Declined
    target = data.target(model)
    shell = job.shell(np.tile(target.y.argmax(axis=0), 3), tol=1e30)
    if logistic_is_two_column(shell):
        raise Declined
    y = np.ascontiguousarray(target.y.T)
    sign = y[0] - y[-1]

    def binary(scores: Array) -> tuple[Array, Array]:
        against = scores[0] * sign
        small = np.exp(-np.abs(against))
        total = 1 + small
        wrong = np.maximum(small, against > 0) / total
        return np.maximum(against, 0) + np.log1p(small), (wrong * sign)[None]

    def multinomial(scores: Array) -> tuple[Array, Array]:
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        total = odds.sum(axis=0)
        return np.log(total) - np.einsum("ij,ij->j", y, scores), odds / total - y

    weights = data.weights * class_weights(shell, data, target)
    penalties = [1 / (C * weights.sum()) for C in job.values]
    loss = binary if len(y) == 2 else multinomial
    fits = _descend(job, loss, weights, np.zeros(len(shell.coef_)), penalties)
    members = (
        linear_member(shell, coef, intercept, C=C, n_iter_=np.array([n_iter], np.int32))
        for C, (coef, intercept, n_iter) in zip(job.values, fits, strict=True)
    )
    return _shared(job, members)


@path_for(
    "PoissonRegressor",
    "GammaRegressor",
    "TweedieRegressor",
    parameter="alpha",
    is_divisible=True,
)
def _log_link(job: Job) -> Iterator[Shared]:
    model, data = job.model, job.data
    power, y = getattr(default_family(model), "power", 0), data.values
    if not power or not has_log_link(model) or y.ndim > 1:
        raise Declined
    shell = job.shell([y.argmin(), y.argmax()], tol=1e30)

    def loss(scores: Array) -> tuple[Array, Array]:
        rising, falling = np.exp((2 - power) * scores), y * np.exp((1 - power) * scores)
        first = scores if power == 2 else rising / (2 - power)
        second = y * scores if power == 1 else falling / (1 - power)
        return (first - second)[0], rising - falling

    start = np.log([np.average(y, weights=data.weights)])
    fits = _descend(job, loss, data.weights, start, job.values)
    members = (
        linear_member(shell, coef, intercept, alpha=alpha, n_iter_=n_iter)
        for alpha, (coef, intercept, n_iter) in zip(job.values, fits, strict=True)
    )
    return _shared(job, members)
