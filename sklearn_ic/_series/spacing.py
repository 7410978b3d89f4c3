"""Find the step of a series' index, or check that it has the fitted one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from pandas import offsets

from .calendar import Calendar, dates_from, future_index, has_times
from .times import check_aligned, holds_times, mismatches, read_index

#: Steps of decimal years differ by this share at most, from rounding and months' lengths.
_UNEVENNESS = 0.25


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
        made = dates_from(rule, len(index), until=index[-1])
        matches = np.append(made == index[: len(made)], False)
        if matches.argmin() == len(index):
            last = index[-1].tz_localize(None) if "zone" in rule else index[-1]
            return rule | Calendar(last=last)
        most_matched = max(most_matched, int(matches.argmin()))
    raise _gap_after(index[most_matched - 1])


def _date_rules(index: Any) -> Iterator[Calendar]:
    """Calendars that start at the first date, the likeliest first."""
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


def _gap_after(label: Any) -> ValueError:
    return ValueError(
        f"The index of y has a gap or an uneven step after {label}, so its lags would "
        "be unequal. Fill the gaps, or pass y.to_numpy() to treat the rows as evenly "
        "spaced. For ICArimaSearch it is enough to mark them as missing, with y.asfreq()."
    )
