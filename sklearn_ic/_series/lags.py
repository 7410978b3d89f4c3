"""The values of a time series, and its lagged and exogenous columns."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
from sklearn.utils import check_array

from .._fit.columns import column_names
from .._linalg import Array
from .._selection.inputs import has_missing
from ..terms import TermEncoder


def read_series(y: Any) -> Array:
    """The values, with one column a series."""
    if y is None:
        raise ValueError("y is None. Pass the series first: fit(y), or fit(y, X).")
    columns = [y[name] for name in y.columns] if hasattr(y, "columns") else [y]
    for column in columns:
        if _holds_dates_or_text(np.asarray(column)):
            name = getattr(column, "name", None)
            raise ValueError(
                f"{f'The column {name!r} of y' if name else 'y'} holds dates or text, "
                "not numbers. Dates belong in the index of a pandas series or frame."
            )
    if has_missing(y):
        raise ValueError(
            "The series has gaps: y holds missing values (NaN). Fill them first."
        )
    values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    values = values.reshape(len(values), -1)
    is_constant = np.ptp(values, axis=0) == 0
    if is_constant.any() and len(values) > 1:
        name = f" {column_names(y)[is_constant.argmax()]!r}" if np.ndim(y) == 2 else ""
        raise ValueError(f"The series{name} is constant, so it has no order to choose.")
    return values


def _holds_dates_or_text(values: Array) -> bool:
    if values.dtype.kind not in "OUS":
        return values.dtype.kind == "M"
    try:
        np.array(
            [value for value in values.flat if isinstance(value, str | date)], float
        )
    except (TypeError, ValueError):
        return True
    return False


def lagged(values: Array, lags: Sequence[int], start: int, exogenous: Array) -> Array:
    """The inputs for the rows from `start`: exogenous columns, then lag after lag."""
    rows = [
        exogenous[start:].T,
        *(values[start - lag : len(values) - lag].T for lag in lags),
    ]
    return np.concatenate(rows).T


def encoder_of(X: Any) -> TermEncoder | None:
    """What turns the exogenous table into numbers, if there is one."""
    if X is None:
        return None
    return TermEncoder().set_output(transform="default").fit(_table(X))


def exogenous_columns(
    encoder: TermEncoder | None, X: Any, n_rows: int, unit: str
) -> Array:
    """X as numbers, with one row for each `unit`; no columns without an encoder."""
    columns = encoder.transform(_table(X)) if encoder else np.empty((n_rows, 0))
    if len(columns) != n_rows:
        raise ValueError(
            f"X has {len(columns)} rows, and needs {n_rows}: one for each {unit}."
        )
    return columns


def _table(X: Any) -> Any:
    return np.asarray(X)[:, None] if np.ndim(X) == 1 else X
