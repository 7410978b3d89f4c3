"""Find the period of a season from the values, and code it as indicator columns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.special import fdtrc

from .._linalg import Array
from .lags import lagged

MAX_PERIOD = 60
#: Quarters, weekdays, months, hours and weeks.
CALENDAR_PERIODS = (4, 7, 12, 24, 52)
#: The F test's level at those periods, and at each of the many others.
_LEVEL, _OTHER_LEVEL = 1e-3, 1e-5
#: Its level at the period that the dates suggest, with fewer than four whole seasons.
_DATED_LEVEL = 0.05
#: One lag accounts for a trend, and a second for a cycle that keeps no fixed phase.
#: With fewer rows than this, the second would account for a true season too.
_ROWS_FOR_TWO_LAGS = 40


class _Season(NamedTuple):
    """A significant period. The smallest of these records is the most significant."""

    p_value_over_level: float
    minus_f: float
    period: int


def indicators(period: int, start: int, count: int) -> Array:
    """For the rows from `start`, a column for each season but that of row 0."""
    seasons = np.arange(start, start + count) % period
    return (seasons[:, None] == np.arange(1, period)).astype(float)


def find_period(values: Array, exogenous: Array, suggested: int) -> int:
    """The period whose indicators are the most significant in any series, or 1.

    Each series is regressed on a constant, `exogenous` and its own first lags, and an
    F test asks whether a mean for each season fits better. A period must occur twice.
    One that no calendar has must also lower BIC. `suggested` is the dates' period.
    """
    n, q = values.shape
    levels = {
        period: (_LEVEL if period in CALENDAR_PERIODS else _OTHER_LEVEL) / q
        for period in range(2, min(n // 2, MAX_PERIOD) + 1)
    }
    if not levels:
        return 1
    if suggested in levels and n < 4 * suggested:
        levels[suggested] = _DATED_LEVEL / q
    found = [one for y in values.T for one in _significant(y, exogenous, levels)]
    if not found:
        return 1
    # Any multiple of a true period is significant too, and by chance a little more so.
    best = min(found)
    return min(
        one.period
        for one in found
        if best.period % one.period == 0
        and one.p_value_over_level <= 100 * best.p_value_over_level
        and (one.p_value_over_level > 0 or one.minus_f <= best.minus_f)
    )


def _significant(
    series: Array, exogenous: Array, levels: dict[int, float]
) -> Iterator[_Season]:
    series = (series - series.mean()) / (np.ptp(series) or 1)
    n_lags = 1 if len(series) < _ROWS_FOR_TWO_LAGS else 2
    inputs = lagged(series[:, None], range(1, n_lags + 1), n_lags, exogenous)
    inputs, target = inputs - inputs.mean(axis=0), series[n_lags:]
    lengths = np.linalg.norm(inputs, axis=0)
    basis = orth(inputs / np.where(lengths > 0, lengths, 1), rcond=1e-9)
    residuals = target - target.mean() - basis @ (basis.T @ target)
    n, total = len(target), residuals @ residuals
    if total < 1e-18 * n:  # the lags leave nothing but rounding
        return
    columns = np.vstack([residuals, basis.T])
    for period, level in levels.items():
        if n < 2 * period and period not in CALENDAR_PERIODS:
            continue  # a season of one row would fit a lone spike or step exactly
        # Centring within seasons stands for the indicators (Frisch-Waugh-Lovell).
        seasons = np.arange(n) % period
        sums = np.array([np.bincount(seasons, column) for column in columns])
        between = sums / np.bincount(seasons) @ sums.T
        within, directions = np.linalg.eigh(np.eye(basis.shape[1]) - between[1:, 1:])
        is_left = within > 1e-9  # exogenous columns may hold the season already
        gain = between[0, 0] + np.sum(
            (between[0, 1:] @ directions[:, is_left]) ** 2 / within[is_left]
        )
        added, residual_df = period - 1 - np.sum(~is_left), n - period - is_left.sum()
        if added < 1 or residual_df < 2:
            continue
        left = max(total - gain, 1e-12 * total)
        f = gain / added / (left / residual_df)
        p_value = fdtrc(added, residual_df, f)
        lowers_bic = n * np.log(total / left) > added * np.log(n)
        if p_value < level and (period in CALENDAR_PERIODS or lowers_bic):
            yield _Season(p_value / level, -f, period)
