"""Read a time series and its exogenous columns, as a user holds them."""

from datetime import date
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from .._fit.columns import is_missing
from .._fit.data import take_rows
from .._linalg import Array
from ..terms import TermEncoder
from .calendar import Calendar
from .spacing import read_calendar


class Observed(NamedTuple):
    """n rows of q series."""

    #: Shape (n, q), with NaN for a missing value.
    values: Array
    #: Shape (n, coded columns of X), with NaN in the rows where y is missing.
    exogenous: Array
    calendar: Calendar | None
    encoder: TermEncoder | None
    #: Whether y has one dimension, as its forecasts then do.
    is_flat: bool

    @classmethod
    def read(cls, y: Any, X: Any, allows_gaps: bool) -> Observed:
        values, calendar = read_values(y, allows_gaps), read_calendar(y, X)
        encoder = None
        if X is not None:
            table = _at_observed_rows(X, values, "row of y")
            encoder = TermEncoder().set_output(transform="default").fit(table)
        exogenous = exogenous_beside(values, encoder, X, "row of y")
        return cls(values, exogenous, calendar, encoder, np.ndim(y) == 1)

    @property
    def exogenous_names(self) -> list[str]:
        return list(self.encoder.get_feature_names_out()) if self.encoder else []

    def attributes(self) -> dict[str, Any]:
        """What a `Forecaster` keeps of the form of its input."""
        return {
            "calendar_": self.calendar,
            "exogenous_": self.encoder,
            "n_columns_": None if self.is_flat else self.values.shape[1],
        }


def read_values(y: Any, allows_gaps: bool) -> Array:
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
    is_gap = is_missing(np.asarray(y)) | np.ma.getmask(y)
    if is_gap.any():
        if not allows_gaps:
            raise ValueError(
                "The series has gaps: y holds missing values (NaN). Fill them first, or "
                "use ICArimaSearch, which allows them."
            )
        if is_gap.all():
            raise ValueError("Every value of the series is missing.")
        y = np.where(is_gap, np.nan, np.asarray(y))
    values = check_array(
        y,
        ensure_2d=False,
        dtype=np.float64,
        ensure_all_finite="allow-nan",
        input_name="y",
    )
    return values.reshape(len(values), -1)


def _holds_dates_or_text(values: Array) -> bool:
    if values.dtype.kind not in "OUS":
        return values.dtype.kind == "M"
    try:
        np.array(
            [value for value in values.flat if isinstance(value, str | date)], float
        )
    except TypeError, ValueError:
        return True
    return False


def exogenous_beside(
    values: Array, encoder: TermEncoder | None, X: Any, unit: str
) -> Array:
    """X as numbers, with a row for each row of `values`, which is called `unit`."""
    if encoder is None:
        return np.empty((len(values), 0))
    coded = encoder.transform(_at_observed_rows(X, values, unit))
    columns = np.full((len(values), coded.shape[1]), np.nan)
    columns[~np.isnan(values[:, 0])] = coded
    return columns


def _at_observed_rows(X: Any, values: Array, unit: str) -> Any:
    """X may be missing where y is, as both are after pandas' ``asfreq``."""
    table = np.asarray(X)[:, None] if np.ndim(X) == 1 else X
    if not np.ndim(table):
        raise ValueError(f"X must have one row for each {unit}; got {X!r}.")
    if (n_rows := np.shape(table)[0]) != len(values):
        raise ValueError(
            f"X has {n_rows} rows, and needs {len(values)}: one for each {unit}."
        )
    is_observed = ~np.isnan(values[:, 0])
    return table if is_observed.all() else take_rows(table, np.flatnonzero(is_observed))
