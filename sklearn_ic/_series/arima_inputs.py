"""Read the series, the period and the transform of an ARIMA model or search."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from .._arima.series import Series
from .._arima.specification import MAX_COEFFICIENTS, MAX_LAG, Specification
from .calendar import usual_period
from .observed import Observed
from .seasons import find_period

#: A search keeps two numbers a row for each of its models.
MAX_ROWS = 1_000_000
#: A year of days.
MAX_PERIOD = 366


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def read_observed(y: Any, X: Any) -> Observed:
    observed = Observed.read(y, X, allows_gaps=True)
    n, q = observed.values.shape
    if q > 1:
        raise ValueError(
            f"An ARIMA model is of one series, and y has {q} columns. Fit each apart, pass "
            "the others as X, or use ICLagSearch for a vector autoregression."
        )
    if n > MAX_ROWS:
        raise ValueError(
            f"The series has {n:,} rows, and the limit is {MAX_ROWS:,}. Pass its last rows."
        )
    return observed


def series_of(observed: Observed, period: Any) -> Series:
    """With the given period, or for "auto" that of the index, or else of the values."""
    values, exogenous = observed.values[:, 0], observed.exogenous
    if not is_auto(period):
        check_scalar(period, "period", Integral, min_val=1, max_val=MAX_PERIOD)
        return Series(values, exogenous, int(period))
    if (period := usual_period(observed.calendar)) == 1:
        filled = Series(values, exogenous, 1)
        y = filled.values / (np.abs(filled.values).max() or 1)
        # A season that grows with the level is clearer in the logarithm.
        scales = np.column_stack([y, np.log(y)] if y.min() > 0 else [y])
        period = find_period(scales, filled.exogenous, 1)
    return Series(values, exogenous, period)


def read_transform(transform: Any) -> bool:
    """Whether it is the logarithm."""
    if transform is not None and not (
        isinstance(transform, str) and transform in ("log", "none")
    ):
        raise ValueError(
            f"transform must be 'log' or None, or in a search 'auto'; got {transform!r}."
        )
    return transform == "log"


def check_model(model: Specification, series: Series) -> None:
    """Refuse a model that was asked for and cannot be fitted."""
    if any(model.seasonal_order) and series.period == 1:
        raise ValueError(
            f"The seasonal order {model.seasonal_order} needs a period above 1, and none "
            "was given or found. Pass period=, such as 12 for months."
        )
    if not model.is_within_limits(series.period):
        raise ValueError(
            f"{model.label(series.period)} is too large: the limits are {MAX_COEFFICIENTS} "
            f"ARMA coefficients and a lag of {MAX_LAG}."
        )
    if reason := series.shortfall(model):
        raise ValueError(reason)
