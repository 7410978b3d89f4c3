"""Refuse data that no candidate could be scored on, naming the cause."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import check_consistent_length

from .._fit.columns import column_names, is_missing
from .._fit.data import Data
from .._fit.weights import check_weights


def check_data(estimator: Any, data: Data) -> None:
    if not hasattr(data.X, "shape") and not hasattr(data.X, "__len__"):
        raise TypeError(
            f"X must be an array, a frame or a list; got {type(data.X).__name__}."
        )
    if data.n_rows == 0:
        raise ValueError(
            "X has no rows: found array with 0 sample(s), and a fit needs some."
        )
    for name, value in [*data.params.items(), ("sample_weight", data.stated_weights)]:
        if name.endswith("sample_weight") and value is not None:
            check_weights(value, data.n_rows)
    if not (is_regressor(estimator) or is_classifier(estimator)):
        return
    if data.y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    check_consistent_length(data.X, data.y)
    if sparse.issparse(data.y):
        return
    if is_classifier(estimator):
        if has_missing(data.labels):
            raise ValueError("Input y contains NaN or missing labels. Drop those rows.")
        if np.all(data.labels == data.labels[0]):
            raise ValueError(
                "y has only one class (or 1 sample), so there is nothing to choose between."
            )
    elif data.values.min() < 0 and data.family(estimator).positive:
        raise ValueError(
            "y holds negative values, which are out of the valid range of a model of "
            "counts or amounts."
        )
    elif data.n_rows > 1 and np.all(data.values == data.values[0]):
        raise ValueError(
            "y is constant, so every model fits it exactly and none is better."
        )


def has_missing(values: Any) -> bool:
    return bool(is_missing(np.asarray(values)).any())


def incomplete_columns(X: Any) -> list[Any]:
    if sparse.issparse(X) or np.ndim(table := np.asarray(X)) != 2:
        return []
    return [
        name
        for name, column in zip(column_names(X), table.T, strict=True)
        if has_missing(column)
    ]


def first_failure(errors: dict[int, Exception], X: Any) -> Exception:
    """The error to raise when every fit failed: the first, in its own type and words."""
    error = errors[min(errors)]
    if (
        type(error) is ValueError
        and "NaN" in str(error)
        and (columns := incomplete_columns(X))
    ):
        return ValueError(
            f"{error}\nThese columns have missing values: {columns[:20]}."
        )
    return error
