"""Which orders or sets of lags a search tries, and with which season."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_scalar

from .._fit.columns import check_size
from .._linalg import Array
from .lags import lagged
from .seasons import find_period, indicators

#: An order, or a set of lags.
Choice = int | tuple[int, ...]
#: With more whole seasons than this, lags forecast a season as well as indicators do.
_FEW_SEASONS = 8
#: The season and the independence of the lags are judged on this many recent rows.
_N_RECENT = 2000


class Orders(NamedTuple):
    choices: list[Choice]
    #: The period of the seasonal indicators that every choice has; 1 for none.
    period: int = 1


def lags_of(choice: Choice) -> list[int]:
    return list(choice) if isinstance(choice, tuple) else list(range(1, choice + 1))


def read_exogenous_order(max_exog_lag: Any, exogenous: Array) -> int:
    order = int(check_scalar(max_exog_lag, "max_exog_lag", Integral, min_val=0))
    n, k = exogenous.shape
    if order and not k:
        raise ValueError("max_exog_lag needs exogenous columns. Pass them: fit(y, X).")
    if order and (needed := order + (order + 1) * k + 2) > n:
        raise ValueError(
            f"The series is too short: it has {n} rows, and max_exog_lag={order} with "
            f"{k} exogenous column(s) needs {needed}."
        )
    check_size(n, (order + 1) * k)
    return order


def propose_orders(
    max_lag: Any, lags: Any, values: Array, exogenous: Array, dated_period: int
) -> Orders:
    """Read a search's `max_lag` and `lags`, and refuse those that y cannot support."""
    (n, q), n_exogenous = values.shape, exogenous.shape[1]
    is_auto = isinstance(max_lag, str) and max_lag == "auto"
    if lags is not None and not is_auto:
        raise ValueError("Pass max_lag or lags, not both.")
    if (needed := n_exogenous + 1 + q) > n:
        parts = ["an intercept"]
        parts += [f"{n_exogenous} exogenous column(s) once coded"] * (n_exogenous > 0)
        parts += [f"the covariance of {q} series" if q > 1 else "a variance"]
        hint = " Use fewer columns of X, or fewer levels." * (n_exogenous > 0)
        hint += " Each series is a column of y, not a row." * (q >= max(n, 2))
        raise ValueError(
            f"The series is too short: it has {n} row(s), and even with no lags needs "
            f"{needed}, for {' and '.join(parts)}.{hint}"
        )
    n_varying = _n_before_flat_tail(values)
    if lags is not None:
        sets = _read_sets(lags)
        most = max(max(lags, default=0) for lags in sets)
        count, asked, advice = max(map(len, sets)), f"lag {most}", "Use shorter lags"
    elif is_auto:
        return _automatic(values, exogenous, dated_period)
    elif isinstance(max_lag, str) or max_lag is None:
        raise ValueError(f"max_lag must be 'auto' or an integer; got {max_lag!r}.")
    else:
        most = count = int(check_scalar(max_lag, "max_lag", Integral, min_val=0))
        asked = f"max_lag={most}"
        highest = min((n - needed) // (q + 1), n_varying - 1)
        advice = f"Lower max_lag to {highest} or less"
    if needed + most + count * q > n:
        raise ValueError(
            f"The series is too short: it has {n} rows, and {asked} needs "
            f"{needed + most + count * q}. {advice}."
        )
    if most >= n_varying:
        raise ValueError(
            f"A series is constant after its first {n_varying} row(s), and {asked} "
            f"leaves only constant rows to compare the orders on. {advice}."
        )
    check_size(n, count * q + n_exogenous + 1)
    return Orders(list(range(most + 1) if lags is None else sets))


def _read_sets(lags: Any) -> list[tuple[int, ...]]:
    sets = list(lags) if isinstance(lags, Iterable) else []
    if not sets or not all(
        np.ndim(one) == 1
        and all(isinstance(lag, Integral) and int(lag) > 0 for lag in one)
        for one in sets
    ):
        raise ValueError(
            "lags must be a list of lists of positive integers, such as "
            f"[[1], [1, 12]]; got {lags!r}."
        )
    return [tuple(sorted(set(map(int, one)))) for one in sets]


def _n_before_flat_tail(values: Array) -> int:
    """The fewest rows after which some series keeps its last value."""
    return len(values) - int((values[::-1] != values[-1]).argmax(axis=0).max())


def _automatic(values: Array, exogenous: Array, dated_period: int) -> Orders:
    (n, q), n_fixed = values.shape, exogenous.shape[1] + 1
    spare = n - 2 * n_fixed - q
    most = max(min(int(10 * np.log10(n)), spare // (2 * q + 1)), 0)
    period = find_period(values[-_N_RECENT:], exogenous[-_N_RECENT:], dated_period)
    if (period <= most and n > _FEW_SEASONS * period) or n_fixed + q + period > n:
        period = 1
    most = max(min(most, (spare - period + 1) // (2 * q + 1)), 0)
    # The first `most` rows are not scored, and must not be all that a series varies in.
    n_varying = _n_before_flat_tail(values)
    most = min(most, max(n_varying // 3, min(n_varying - 1, 1)))
    check_size(n, most * q + n_fixed + period - 1)
    recent = values[-max(_N_RECENT, 4 * most * q) :]
    if _independent_order(recent, most, period) < most:
        most = _independent_order(values, most, period)
    return Orders(list(range(most + 1)), period)


def _independent_order(values: Array, most: int, period: int) -> int:
    """The highest order up to `most` at which no lag repeats the earlier columns."""
    columns = lagged(
        values, range(1, most + 1), most, indicators(period, 0, len(values))
    )
    columns = columns - columns.mean(axis=0)
    new_length = np.abs(np.diagonal(np.linalg.qr(columns, mode="r")))
    fresh = (new_length > 1e-9 * np.linalg.norm(columns, axis=0))[period - 1 :]
    return most if fresh.all() else int(fresh.argmin()) // values.shape[1]
