"""Support vector machines: the margin vectors, and their span for holdouts.

Hastie and others (2004), JMLR 5, 1391-1415; Gunter and Zhu (2007), Neural
Computation 19, 1633-1655; Vapnik and Chapelle (2000), Neural Computation 12.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

from .._maths import Array
from .._maths.description import Description
from ._data import Data
from ._logistic import calibrated
from ._predictions import has_probabilities
from ._registry import rule_for

Kernel = Callable[[Array, Array], Array]
_BLOCK = 1024
_MOST_ON_MARGIN = 2000


def _kernel(model: Any, data: Data) -> Kernel:
    """The fitted kernel, between two sets of training rows."""
    X = data.matrix.astype(float, copy=False)
    if model.kernel == "precomputed":
        return lambda rows, columns: X[np.ix_(rows, columns)]
    if callable(model.kernel):
        return lambda rows, columns: np.asarray(model.kernel(X[rows], X[columns]))
    gamma = model.gamma
    if isinstance(gamma, str):
        variance = (
            X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
        )
        gamma = 1 / X.shape[1] if gamma == "auto" else 1 / (X.shape[1] * variance or 1)
    options = {"gamma": gamma, "degree": model.degree, "coef0": model.coef0}
    return lambda rows, columns: pairwise_kernels(
        X[rows], X[columns], model.kernel, filter_params=True, **options
    )


def _own_pull(
    kernel: Kernel, rows: Array, dual: Array, at_bound: Array
) -> tuple[Array, int]:
    """What each support vector adds to its own score, and the margin's size.

    When a vector is left out, those on the margin make up for what they can span.
    """
    margin = rows[~at_bound]
    if len(margin) > _MOST_ON_MARGIN:
        # Rather than a huge inverse, let only the more similar half make up for it.
        order = np.argsort(kernel(rows, margin[:1])[:, 0])
        pull = np.empty(len(rows))
        for half in np.array_split(order, 2):
            pull[half] = _own_pull(kernel, rows[half], dual[half], at_bound[half])[0]
        return pull, len(margin)
    span = np.zeros(len(rows))
    bordered = np.ones((len(margin) + 1, len(margin) + 1))
    bordered[-1, -1] = 0
    inverse: Array = np.zeros_like(bordered)
    if len(margin):
        among = kernel(margin, margin)
        jitter = 1e-9 * np.abs(among.diagonal()).mean() + 1e-100
        bordered[:-1, :-1] = among + jitter * np.eye(len(margin))
        inverse = np.linalg.inv(bordered)
        if len(margin) > 1:
            span[~at_bound] = 1 / np.maximum(inverse.diagonal()[:-1], 1e-100)
    bound = np.flatnonzero(at_bound)
    for start in range(0, len(bound), _BLOCK):
        block = bound[start : start + _BLOCK]
        across = kernel(rows[block], np.concatenate([margin, rows[block]]))
        reach = np.column_stack([across[:, : len(margin)], np.ones(len(block))])
        own = across[:, len(margin) :].diagonal()
        span[block] = np.clip(
            own - np.einsum("ij,ij->i", reach @ inverse, reach), 0, abs(own)
        )
    return dual * span, max(len(margin), 1)


def _dual(model: Any) -> Array:
    return (
        model.dual_coef_.toarray()
        if sparse.issparse(model.dual_coef_)
        else model.dual_coef_
    )


def _support(model: Any, data: Data) -> Array:
    # libsvm numbers the rows after it has dropped those of zero weight.
    return np.flatnonzero(data.weights > 0)[model.support_]


def _at_bound(model: Any, dual: Array, limits: Array) -> Array:
    share = np.abs(dual) / limits
    return share >= (1 - 1e-9) * getattr(model, "C", share.max(initial=0))


@rule_for("SVR", "NuSVR", how="the vectors on the edge of the tube")
def _regressor(model: Any, data: Data) -> Description:
    rows, dual = _support(model, data), _dual(model)[0]
    at_bound = _at_bound(model, dual, data.weights[rows])
    fitted = np.asarray(model.predict(data.X), dtype=float)

    def holdout() -> Array:
        pull, _ = _own_pull(_kernel(model, data), rows, dual, at_bound)
        left_out = fitted.copy()
        left_out[rows] -= pull / data.target(model).counts[rows].clip(1)
        return left_out

    df = max(np.count_nonzero(~at_bound), 1)
    return Description(df=df, prediction=fitted, holdout=holdout, capacity=np.inf)


@rule_for("SVC", "NuSVC", how="the vectors on the margin, and one for the link")
def _classifier(model: Any, data: Data) -> Description:
    target, kernel = data.target(model), _kernel(model, data)
    support, dual, n_classes = _support(model, data), _dual(model), len(model.classes_)
    owner = target.y[support].argmax(axis=1)
    limits = data.weights[support] * model.class_weight_[owner]
    pairwise = _pairwise_scores(model, data)
    fitted, holdout = np.full((2, data.n_rows, n_classes), np.inf)
    on_margin = 0
    for scores, (first, second) in zip(
        pairwise.T, combinations(range(n_classes), 2), strict=True
    ):
        size = np.where(
            owner == first, dual[second - 1], dual[first] * (owner == second)
        )
        inside = size != 0
        signed = np.abs(size[inside]) * np.where(owner[inside] == first, 1, -1)
        rows = support[inside]
        pull, count = _own_pull(
            kernel, rows, signed, _at_bound(model, signed, limits[inside])
        )
        left_out = scores.copy()
        left_out[rows] -= pull / target.counts[rows].clip(1)
        on_margin += count
        # A class is as sure as its closest contest.
        for table, values in ((fitted, scores), (holdout, left_out)):
            table[:, first] = np.minimum(table[:, first], values)
            table[:, second] = np.minimum(table[:, second], -values)
    described = calibrated(
        fitted, holdout, target, Description(df=on_margin, capacity=np.inf)
    )
    if has_probabilities(model):
        described.prediction, described.extra_df = None, n_classes * (n_classes - 1)
    return described


def _pairwise_scores(model: Any, data: Data) -> Array:
    """One column for each pair of classes, positive for the first of the pair."""
    scores = (
        copy(model).set_params(decision_function_shape="ovo").decision_function(data.X)
    )
    return -scores[:, None] if scores.ndim == 1 else scores
