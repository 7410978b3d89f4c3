"""Read a pandas index as times, and check that rows are in their order."""

import re
from typing import Any

lazy import pandas as pd

from .._linalg import Array

#: An unnamed integer index that starts below this holds row numbers, not years.
FIRST_YEAR = 1000
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_LIKE_A_DATE = re.compile(
    rf"(?<!\d)(1[6-9]|20)\d\d(?!\d)|\d[-/.:]\d|\b({_MONTHS})[a-z]*\W*\d|\d\W*({_MONTHS})",
    re.IGNORECASE,
)
#: Only these dates have one reading: 01/02/2020 has two.
_YEAR_FIRST = re.compile(r"\d{4}[-/ ]?[\dQq]")


def read_index(table: Any, name: str) -> Any:
    """The index as dates, periods, durations or numbers where it holds such.

    Refuses times that do not rise. None for anything but a pandas object.
    """
    if not hasattr(table, "iloc"):
        return None
    index = _parsed(table.index, name)
    if index.is_monotonic_increasing and index.is_unique:
        return index
    # Reversing a newest-first table leaves row numbers that count down to 0. Any other
    # ordered numbers may as well be times.
    is_counted = index.dtype.kind in "iu" and (
        index.is_monotonic_increasing
        or (index.is_monotonic_decreasing and index[-1] != 0)
    )
    if not (holds_times(index) or is_counted or index.nlevels > 1):
        return index
    if index.nlevels == 1 and index.hasnans:
        raise ValueError(f"The index of {name} has missing times. Fill or drop them.")
    if not index.is_unique:
        raise ValueError(
            f"The index of {name} repeats {index[index.duplicated()][0]}. A series has "
            "one row a time: combine such rows, or give each series a column."
        )
    order = "newest first" if index.is_monotonic_decreasing else "out of order"
    raise ValueError(
        f"The index of {name} is not sorted: it is {order}. Use sort_index(), or "
        "reset_index(drop=True) if it holds no times and the rows are oldest first."
    )


def holds_times(index: Any) -> bool:
    """Whether an index from `read_index` holds times, and not mere row labels."""
    if index.dtype.kind in "iu":
        return index.name is not None or bool((index >= FIRST_YEAR).all())
    return index.dtype.kind in "fmM" or index.inferred_type == "period"


def _parsed(index: Any, name: str) -> Any:

    if index.nlevels > 1:  # one series out of a panel has a constant level
        levels = map(index.get_level_values, range(index.nlevels))
        varying = [level for level in levels if level.nunique() > 1]
        if len(varying) != 1:
            return index
        index = varying[0]
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) or index.dtype == "int64":
        return index
    # Categorical, nullable and Arrow types become NumPy's.
    index = pd.Index(index.to_numpy(object, na_value=float("nan")), name=index.name)
    index = index.infer_objects()
    known = index.dropna()
    if known.inferred_type == "string" and len(known):
        if all(label.isdecimal() for label in known):
            return pd.to_numeric(index.astype(object))
        if not all(map(_LIKE_A_DATE.search, known)):
            return index
        if not all(map(_YEAR_FIRST.match, known)):
            raise _unparsed(name, known[0])
    elif known.inferred_type not in ("date", "datetime"):
        return index
    try:
        if isinstance(known[0], str) and "Q" in known[0].upper():
            return pd.PeriodIndex(index, freq="Q")
        return pd.DatetimeIndex(index)
    except ValueError as error:
        raise _unparsed(name, known[0]) from error


def _unparsed(name: str, label: Any) -> ValueError:
    return ValueError(
        f"The index of {name} holds dates such as {label!r}, whose format or time zone "
        "is not clear. Convert it with pandas.to_datetime and sort it, or use "
        "reset_index(drop=True) if the rows are oldest first."
    )


def check_aligned(expected: Any, X: Any, whose: str) -> None:
    """Refuse exogenous rows that are out of order, or not those of `expected`.

    Rows are paired by position if `expected` is None, or if one side has times and
    the other has row labels in rising order.
    """
    found = read_index(X, "X")
    if found is None or expected is None or len(found) != len(expected):
        return
    if holds_times(found) != holds_times(expected) and all(
        index.is_monotonic_increasing for index in (found, expected)
    ):
        return
    wrong = mismatches(found, expected)
    if wrong.any():
        row = wrong.argmax()
        raise ValueError(
            f"X and {whose} have different dates or labels: row {row} is {found[row]} "
            f"in X, and {expected[row]} in {whose}. Align them, or pass X.to_numpy() "
            "to pair the rows by position."
        )


def mismatches(found: Any, expected: Any) -> Array:
    """Mark the rows at which two indexes of one length have different labels."""
    if found.dtype.kind == expected.dtype.kind == "f":  # decimal years are rounded
        step = (found[-1] - found[0]) / (len(found) - 1) if len(found) > 1 else 0.01
        return abs(found.to_numpy() - expected.to_numpy()) > step / 2
    ours, theirs = _like(found, expected), _like(expected, found)
    return ours.astype(object) != theirs.astype(object)


def _like(index: Any, other: Any) -> Any:
    """Dates as the periods that hold them, if the other index has periods."""
    if index.dtype.kind == "M" and other.inferred_type == "period":
        return index.tz_localize(None).to_period(other.freq)
    return index.to_flat_index()
