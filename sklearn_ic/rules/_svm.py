"""Support vector machines, whose df is the number of vectors on the margin.

Hastie and others (2004), JMLR 5, 1391-1415; Gunter and Zhu (2007), Neural
Computation 19, 1633-1655.
"""

from copy import copy
from math import comb
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import gen_batches

from .._fit.data import Data, take_rows
from .._fit.description import Description
from .._fit.pipelines import same_values
from .._fit.predictions import has_probabilities
from .._fit.registry import class_name, rule_for
from .._linalg import Array
from .._linalg.blocks import consecutive_slices


def _dual_shares(model: Any, data: Data) -> tuple[Array, Array]:
    """The support vectors' rows, and their dual coefficients per unit of weight."""
    dual = model.dual_coef_
    # libsvm numbers the rows after it has dropped those of zero weight.
    rows = np.flatnonzero(data.weights > 0)[model.support_]
    dual = dual.toarray() if sparse.issparse(dual) else dual
    return rows, np.abs(dual) / data.weights[rows]


def _holds_rows(model: Any, data: Data) -> bool:
    rows = np.flatnonzero(data.weights > 0)
    if model.shape_fit_[0] != data.n_rows or model.support_.max(initial=0) >= len(rows):
        return False
    has_vectors = model.support_vectors_.shape[0] > 0  # not for a kernel of the user's
    return has_vectors and same_values(
        model.support_vectors_, data.matrix[rows[model.support_]]
    )


def _n_on_margin(model: Any, shares: Array, machines: Array) -> int:
    """Count the dual coefficients strictly between 0 and C, and at least one a machine.

    `machines` numbers the pair of classes that each belongs to. NuSVC implies its C.
    """
    shares, machines = shares.ravel(), machines.ravel()
    bounds = np.full(machines.max(initial=0) + 1, float(getattr(model, "C", 0)))
    if not bounds.any():
        np.maximum.at(bounds, machines, shares)
    is_free = (shares > 0) & (shares < (1 - 1e-9) * bounds[machines])
    n_classes = len(model.classes_) if is_classifier(model) else 2
    n_empty = comb(n_classes, 2) - len(np.unique(machines[is_free]))
    return int(is_free.sum()) + n_empty


def _is_kernel_matrix(model: Any, X: Any) -> bool:
    is_array = isinstance(X, np.ndarray) and X.shape[1:] == model.shape_fit_[:1]
    return model.kernel == "precomputed" and is_array


def _one_score(model: Any, kernel: Array) -> Array:
    dual = np.bincount(model.support_, model.dual_coef_[0], kernel.shape[1])
    return kernel @ dual + model.intercept_[0]


def _predict(model: Any, X: Any) -> Array:
    return _one_score(model, X) if _is_kernel_matrix(model, X) else model.predict(X)


@rule_for(
    "SVR",
    "NuSVR",
    df_source="the vectors on the edge of the tube",
    quick_methods={"predict": _predict},
    holds_rows=_holds_rows,
)
def _regressor(model: Any, data: Data) -> Description:
    """NuSVR fits the tube's width too, which takes up one of those vectors."""
    shares = _dual_shares(model, data)[1]
    n_vectors = _n_on_margin(model, shares, np.zeros(shares.shape, int))
    fits_width = class_name(model) == "NuSVR" and not _has_no_tube(model, data)
    return Description(max(n_vectors - fits_width, 1), capacity=np.inf)


def _has_no_tube(model: Any, data: Data) -> bool:
    """At width 0 every row is a support vector."""
    return len(model.support_) == np.count_nonzero(data.weights)


def _pair_scores(model: Any, X: Any) -> Array:
    """Shape (pairs, rows). A positive score is for the first class of the pair."""
    if not _is_kernel_matrix(model, X):
        by_pair = copy(model).set_params(decision_function_shape="ovo")
        return np.ascontiguousarray(by_pair.decision_function(X).T)
    blocks, kernel = consecutive_slices(model.n_support_), X.T[model.support_]
    # The part of each class's own support vectors, against each of its rivals.
    parts = np.empty((len(blocks), len(blocks) - 1, len(X)))
    for part, own in zip(parts, blocks, strict=True):
        np.matmul(model.dual_coef_[:, own], kernel[own], out=part)
    first, second = np.triu_indices(len(blocks), 1)
    return parts[first, second - 1] + parts[second, first] + model.intercept_[:, None]


def _decision_function(model: Any, X: Any) -> Array:
    """Each class's votes v over the pairs, plus ``c / (3 |c| + 3)`` of its summed scores c.

    The estimator's own method loops over the pairs, and holds all of them for every row.
    """
    n_classes = len(model.classes_)
    if n_classes == 2 and _is_kernel_matrix(model, X):
        return _one_score(model, X)
    if n_classes == 2 or model.decision_function_shape != "ovr":
        return model.decision_function(X)
    first, second = np.triu_indices(n_classes, 1)
    identity = sparse.csr_array(sparse.identity(n_classes))
    signs, parts = (identity[first] - identity[second]).T, []
    for rows in gen_batches(np.shape(X)[0], 250_000 // len(first) + 1):
        scores = _pair_scores(model, take_rows(X, np.arange(rows.start, rows.stop)))
        # If each pair chose its second class, class k would have k votes.
        votes, total = (
            (signs @ (scores >= 0)).T + np.arange(n_classes),
            (signs @ scores).T,
        )
        parts.append(votes + total / (3 * (np.abs(total) + 1)))
    return np.concatenate(parts)


@rule_for(
    "SVC",
    "NuSVC",
    df_source="the vectors on the margin, and one for the link",
    quick_methods={"decision_function": _decision_function},
    holds_rows=_holds_rows,
)
def _classifier(model: Any, data: Data) -> Description:
    rows, shares = _dual_shares(model, data)
    label, n_classes = data.target(model).y[rows].argmax(axis=1), len(model.classes_)
    shares = shares / model.class_weight_[label]
    # Row r of the coefficients is against class r, or r + 1 from a vector's own class up.
    rival = np.arange(n_classes - 1)[:, None]
    rival = rival + (rival >= label)
    pairs = np.minimum(label, rival) * n_classes + np.maximum(label, rival)
    df = _n_on_margin(model, shares, pairs)
    n_link = n_classes * (n_classes - 1) if has_probabilities(model) else 1
    return Description(df, extra_df=n_link, capacity=np.inf)
