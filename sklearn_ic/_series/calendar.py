"""How the rows of a series are labelled, and the labels of its future."""

from typing import Any, TypedDict

import numpy as np
lazy import pandas as pd

from .._linalg import Array
from .times import FIRST_YEAR, check_aligned

#: Each usual period, by the days in a step: from half a year to half an hour. Working
#: days are 7 / 5 days apart on average.
_PERIODS = {365.25 / m: m for m in (2, 4, 12, 52)} | {
    7 / 5: 5,
    1: 7,
    1 / 24: 24,
    1 / 48: 48,
}


class Calendar(TypedDict, total=False):
    """How to label the future. It is stored, so it is plain data."""

    #: The name of the series, or of each column; and the name of the index.
    names: Any
    label: Any
    #: The last label, and a number, duration or pandas offset that leads to the next.
    last: Any
    step: Any
    #: If set, `step` counts months, and each date is this day or its month's last.
    day: int
    #: If set, `last` and `step` are on the wall clock of this time zone.
    zone: Any
    #: Whether the labels are times, which future exogenous rows must then match.
    has_times: bool


def has_times(calendar: Calendar) -> bool:
    # A calendar that was stored without the key has times unless it counts in integers.
    return calendar.get("has_times", type(calendar["last"]) is not int)


def steps_between(first: Calendar, second: Calendar) -> int:
    """From one calendar's last time to another's with the same step; negative if earlier."""
    start, end = (future_index(one, 1)[0] for one in (first, second))
    if end < start:
        return -steps_between(second, first)
    if not hasattr(start, "year"):
        return round((end - start) / first["step"])
    count = 16
    while (index := future_index(first, count))[-1] < end:
        count += count // 2
    return int(index.searchsorted(end))


def dates_from(calendar: Calendar, count: int, until: Any = None) -> Any:
    """`count` dates from the calendar's last one, or fewer if they pass `until`."""
    first, step = calendar["last"], calendar["step"]
    if "day" in calendar:
        months = pd.period_range(first, periods=count, freq=f"{step}M").asfreq("M", "S")
        days = np.minimum(calendar["day"], months.days_in_month) - 1
        dates = months.to_timestamp() + pd.to_timedelta(days, unit="D")
        dates = (dates + (first - first.normalize())).as_unit(first.unit)
    elif until is None or isinstance(step, pd.offsets.Tick):
        dates = pd.date_range(first, periods=count, freq=step, unit=first.unit)
    else:  # a long step, taken `count` times, could pass the last date that pandas has
        end = until if first.tz else until.tz_localize(None)
        dates = pd.date_range(first, end, freq=step, unit=first.unit)[:count]
    if "zone" not in calendar:
        return dates
    return dates.tz_localize(
        calendar["zone"], np.ones(len(dates), bool), nonexistent="shift_forward"
    )


def future_index(calendar: Calendar, steps: int) -> Any:
    """The labels of the next steps."""
    last, step, count = calendar["last"], calendar["step"], steps + 1
    if isinstance(last, int):
        index = pd.RangeIndex(last, last + count * step, step)
    elif isinstance(last, pd.Timestamp):
        index = dates_from(calendar, count)
    elif isinstance(last, pd.Period):
        periods = pd.period_range(last, periods=count * step.n, freq=step.base)
        index = periods[:: step.n].asfreq(last.freq, "S")
    else:
        index = pd.Index(np.arange(count)) * step + last
    return index[1:].rename(calendar["label"])


def usual_period(calendar: Calendar | None) -> int:
    """The period that a season most often has at the step of these dates, or 1."""
    if calendar is None:
        return 1

    index = future_index(calendar, 11)
    if isinstance(index, pd.PeriodIndex):  # which may lie outside the range of dates
        days = np.diff(index.asfreq("h").asi8).mean() / 24
    elif index.dtype.kind in "mM":
        days = (index[1:] - index[:-1]).mean() / pd.Timedelta(days=1)
    elif index.dtype.kind == "f" and index[0] > FIRST_YEAR:  # decimal years
        days = 365.25 * calendar["step"]
    else:
        return 1
    return next((m for step, m in _PERIODS.items() if abs(days / step - 1) < 0.05), 1)


def check_future(calendar: Calendar | None, X: Any, steps: int) -> None:
    """Refuse future exogenous rows whose times are not those of the forecast."""
    expected = (
        future_index(calendar, steps) if calendar and has_times(calendar) else None
    )
    check_aligned(expected, X, "the forecast")


def with_index(values: Array, calendar: Calendar | None, is_flat: bool) -> Any:
    """Give future values, shaped (steps, series), the form of the series."""
    if calendar is None:
        return values[:, 0] if is_flat else values

    index = future_index(calendar, len(values))
    if is_flat:
        return pd.Series(values[:, 0], index, name=calendar["names"])
    return pd.DataFrame(values, index, calendar["names"])
