"""Find the step of a series' index, and continue the index into the future."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypedDict

import numpy as np

from .._linalg import Array
from .times import FIRST_YEAR, check_aligned, holds_times, mismatches, read_index

#: Steps of decimal years differ by this share at most, from rounding and months' lengths.
_UNEVENNESS = 0.25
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


def read_calendar(y: Any, X: Any) -> Calendar | None:
    """Check the indexes of a series and its exogenous columns. None without pandas."""
    index = read_index(y, "y")
    check_aligned(index, X, "y")
    return None if index is None else _spacing(index) | _labels(y, index)


def _labels(y: Any, index: Any) -> Calendar:
    return Calendar(
        names=list(y.columns) if y.ndim == 2 else y.name,
        label=index.name,
        has_times=holds_times(index),
    )


def at_end_of(fitted: Calendar | None, y: Any, X: Any, name: str) -> Calendar | None:
    """The calendar of other rows of a series. Their times must have the fitted step."""
    index = read_index(y, name)
    check_aligned(index, X, name)
    if index is None:
        return None
    if not (fitted and has_times(fitted) and holds_times(index)):
        return _spacing(index) | _labels(y, index)

    def at(row: int) -> Calendar:
        label = index[row : row + 1 or None].tolist()[0]
        if type(label).__name__ != type(fitted["last"]).__name__.removesuffix("64"):
            raise ValueError(
                f"The index of {name} holds times such as {label!r}, and that of the "
                f"fitted series ended at {fitted['last']!r}. Give both the same type."
            )
        if "zone" not in fitted:
            return fitted | Calendar(last=label)
        return fitted | Calendar(last=label.tz_localize(None), zone=label.tz)

    if (wrong := mismatches(index[1:], future_index(at(0), len(index) - 1))).any():
        raise ValueError(
            f"The index of {name} has a gap after {index[wrong.argmax()]}, or another step "
            "than the fitted series."
        )
    return at(-1) | _labels(y, index)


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


def _spacing(index: Any) -> Calendar:
    is_counted = index.dtype.kind in "iu" and index.is_monotonic_increasing
    if len(index) < 2 or not (holds_times(index) or is_counted):
        return Calendar(last=len(index) - 1, step=1)
    if index.dtype.kind == "M":
        return _date_spacing(index)
    is_period = index.inferred_type == "period"
    steps = np.diff(index.asi8 if is_period else index.to_numpy())
    if index.dtype.kind == "f":
        is_even = np.abs(steps / np.median(steps) - 1) <= _UNEVENNESS
    else:
        is_even = steps == steps.min()
    if not is_even.all():
        raise _gap_after(index[is_even.argmin()])
    if is_period:
        return Calendar(last=index[-1], step=index.freq.base * int(steps[0]))
    if is_counted:
        return Calendar(last=int(index[-1]), step=int(steps[0]))
    return Calendar(last=index[-1], step=(index[-1] - index[0]) / len(steps))


def _date_spacing(index: Any) -> Calendar:
    """The first rule that leads from the first date through all the others."""
    most_matched = 1
    for rule in _date_rules(index):
        made = _dates(rule, len(index), until=index[-1])
        matches = np.append(made == index[: len(made)], False)
        if matches.argmin() == len(index):
            last = index[-1].tz_localize(None) if "zone" in rule else index[-1]
            return rule | Calendar(last=last)
        most_matched = max(most_matched, int(matches.argmin()))
    raise _gap_after(index[most_matched - 1])


def _date_rules(index: Any) -> Iterator[Calendar]:
    """Calendars that start at the first date, the likeliest first."""
    import pandas as pd
    from pandas import offsets

    shortest = (index[1:] - index[:-1]).min()
    step = pd.tseries.frequencies.to_offset(shortest)
    if isinstance(step, offsets.Day):  # a day follows the wall clock, and hours do not
        step = offsets.Hour(24 * step.n)
    elapsed = Calendar(last=index[0], step=step)
    is_within_day = shortest < pd.Timedelta(hours=23)  # the shortest day has 23 hours
    if is_within_day and not isinstance(index.freq, offsets.BusinessHour):
        yield elapsed
    clock = index.tz_localize(None)
    start = Calendar(last=clock[0])
    if index.tz is not None:
        start["zone"] = index.tz
    if index.freq is not None:
        yield start | Calendar(step=index.freq)
    inferred = pd.DatetimeIndex(clock.to_numpy(), freq="infer").freq
    # Three dates in July, August and September are a month apart, not 31 days.
    if inferred is not None and not isinstance(inferred, offsets.Day):
        yield start | Calendar(step=inferred)
    if months := int(np.diff(12 * clock.year + clock.month).min()):
        day = 31 if clock.is_month_end.all() else int(clock.day.max())
        yield start | Calendar(step=months, day=day)
    if inferred is not None:
        yield start | Calendar(step=inferred)
    if is_within_day:
        return
    yield elapsed
    weekdays = np.bincount(clock.day_of_week, minlength=7)
    if weekdays[weekdays > 0].min() > 1:  # a pattern has to repeat
        week = offsets.CustomBusinessDay(weekmask=(weekdays > 0).tolist())
        yield start | Calendar(step=week)
    yield start | Calendar(step=offsets.LastWeekOfMonth(weekday=clock[0].day_of_week))
    if 1 < (day := int(clock.day.max())) < 28:
        yield start | Calendar(step=offsets.SemiMonthBegin(day_of_month=day))
    if 1 < (day := int(clock.day.min())) < 28:
        yield start | Calendar(step=offsets.SemiMonthEnd(day_of_month=day))


def _dates(calendar: Calendar, count: int, until: Any = None) -> Any:
    """`count` dates from the calendar's last one, or fewer if they pass `until`."""
    import pandas as pd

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


def _gap_after(label: Any) -> ValueError:
    return ValueError(
        f"The index of y has a gap or an uneven step after {label}, so its lags would "
        "be unequal. Fill the gaps, or pass y.to_numpy() to treat the rows as evenly "
        "spaced. For ICArimaSearch it is enough to mark them as missing, with y.asfreq()."
    )


def future_index(calendar: Calendar, steps: int) -> Any:
    """The labels of the next steps."""
    import pandas as pd

    last, step, count = calendar["last"], calendar["step"], steps + 1
    if isinstance(last, int):
        index = pd.RangeIndex(last, last + count * step, step)
    elif isinstance(last, pd.Timestamp):
        index = _dates(calendar, count)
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
    import pandas as pd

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
    import pandas as pd

    index = future_index(calendar, len(values))
    if is_flat:
        return pd.Series(values[:, 0], index, name=calendar["names"])
    return pd.DataFrame(values, index, calendar["names"])
