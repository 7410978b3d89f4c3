"""The columns of an autoregression."""

from collections.abc import Sequence

import numpy as np

from .._linalg import Array


def lagged(values: Array, lags: Sequence[int], start: int, exogenous: Array) -> Array:
    """The inputs for the rows from `start`: exogenous columns, then lag after lag."""
    rows = [
        exogenous[start:].T,
        *(values[start - lag : len(values) - lag].T for lag in lags),
    ]
    return np.concatenate(rows).T


def with_exogenous_lags(given: Array, seasonal: Array, order: int) -> Array:
    """X, the seasonal indicators, and X at the lags 1 to `order`, for every row.

    The first rows lack some lags. They get X's first row there, and are never fitted.
    """
    padded = np.vstack([np.repeat(given[:1], order, axis=0), given])
    lags = (padded[order - lag : len(padded) - lag] for lag in range(1, order + 1))
    return np.hstack([given, seasonal, *lags])
