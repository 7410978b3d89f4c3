"""Check sample weights, and decide whether they count repeated rows."""

from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._likelihood.target import is_whole
from .._linalg import Array

#: Any row may have been observed this many times.
_SMALL_COUNT = 10


def check_weights(weights: Any, n_rows: int) -> Array:
    if isinstance(weights, Real):
        weights = np.full(n_rows, float(weights))
    weights = check_array(
        weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight.shape == {weights.shape}, expected ({n_rows},): one weight a row."
        )
    if weights.min() < 0:
        raise ValueError(
            "sample_weight holds negative weights, which have no likelihood."
        )
    if weights.max() == 0:
        raise ValueError("All sample weights are zero, so no rows are left.")
    return weights


def could_be_repeats(weights: Array, X: Any, y: Any) -> bool:
    """Whether the weights are small counts, or those of a frequency table.

    The same row can recur many times only if its values are discrete. A table of
    such rows lists each value of y, and each row of X, more than once. Without a
    target, each column's values recur.
    """
    if not is_whole(weights):
        return False
    if np.median(weights[weights > 0]) <= _SMALL_COUNT:
        return True
    parts = [X, y] if y is not None else list(_as_table(X).T)
    return all(_distinct_share(part) <= 0.75 for part in parts)


def _as_table(values: Any) -> Array:
    if sparse.issparse(values):  # a random projection keeps distinct rows distinct
        values = values @ np.random.default_rng(0).random(values.shape[1])
    table = np.asarray(values, dtype=object)
    return table.reshape(len(table), -1)


def _distinct_share(values: Any) -> float:
    table = _as_table(values)
    return len(set(map(repr, table.tolist()))) / len(table)
