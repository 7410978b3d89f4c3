"""The observations that a likelihood is of, and how two sets of them differ."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._likelihood.target import is_whole
from .._linalg import Array

_PER_ROW = ("y", "counts", "index", "columns", "divisor")


@dataclass(frozen=True, eq=False)
class Sample:
    """Observed values, with whatever tells which rows they came from."""

    #: Numbers, shape (n,) or (n, outputs). Of a rate or a share, the count behind it.
    y: Array
    #: How many observations each row stands for.
    counts: Array
    #: Each row's label in a data frame, or its position before rows were dropped.
    index: Array | None = None
    #: Numeric predictors, shape (n, columns).
    columns: Array | None = None
    #: The trials or the exposure, by which y becomes a share or a rate.
    divisor: Array | None = None
    has_trials: bool = False
    #: Whether y holds codes of classes, so that any other coding is the same target.
    is_labels: bool = False
    #: Whether the likelihood depends on the order of the rows.
    is_series: bool = False

    def take(self, rows: Array) -> Sample:
        parts = {name: getattr(self, name) for name in _PER_ROW}
        return replace(self, **{k: v[rows] for k, v in parts.items() if v is not None})

    def observed(self) -> Sample:
        """Without the rows that have no weight or no value."""
        is_missing = np.isnan(self.y).reshape(len(self.y), -1).any(axis=1)
        return self.take((self.counts > 0) & ~is_missing)

    def as_rates(self) -> Sample:
        return self if self.divisor is None else replace(self, y=self.y / self.divisor)

    @property
    def trials(self) -> Array | None:
        return self.divisor if self.has_trials else None

    @property
    def key(self) -> Hashable:
        """Equal for samples that are the same in all but their predictors."""
        parts = self.y, self.counts, self.trials
        index = None if self.index is None else tuple(self.index.tolist())
        numbers = (None if part is None else part.tobytes() for part in parts)
        return *numbers, index, self.is_labels, self.is_series


def index_of(*tables: Any) -> Array | None:
    """The row labels of the first of these that is a pandas object."""
    return next((t.index.to_numpy(object) for t in tables if hasattr(t, "iloc")), None)


def difference(a: Sample, b: Sample) -> str:
    """Return a clause on how two samples differ, or "" if they are the same rows."""
    if len(a.y) != len(b.y):
        a, b = _repeated(a, len(b.y)), _repeated(b, len(a.y))
    if len(a.y) != len(b.y):
        return (
            f"they have other rows, {len(a.y)} and {len(b.y)}. Drop the rows with "
            "missing values before any fit, and give autoregressions one hold_back"
        )
    if not (is_whole(a.y) and is_whole(b.y)):  # an estimator's y may be the shares
        a, b = a.as_rates(), b.as_rates()
    both_series = a.is_series and b.is_series
    in_a, in_b = _common_rows(a, b)
    # Labels that mostly coincide, with the same y under each, are those of one table.
    if 2 * len(in_a) >= len(a.y) and _same_y(a.take(in_a), b.take(in_b)):
        if len(in_a) < len(a.y):
            assert a.index is not None
            return (
                f"they have other rows, though {len(a.y)} each: only the first has row "
                f"{np.delete(a.index, in_a)[0]}. Drop the rows with missing values "
                "before any fit"
            )
        if not both_series:
            return _other_weights(a.take(in_a), b.take(in_b))
    if _same_y(a, b):
        return _other_weights(a, b)
    is_labels = a.is_labels or b.is_labels
    a, b = _sorted(a, is_labels), _sorted(b, is_labels)
    if not _same_y(a, b):
        return (
            "their values of y differ, so they have another target or other rows. The "
            "likelihood of a transform, such as log y, is not one of y"
        )
    if both_series:
        return "their series are in another order"
    # Values that seldom recur identify their rows. Others need a predictor to do so.
    if 2 * len(np.unique(a.y)) > len(a.y) or _share_a_column(a, b, is_labels):
        return _other_weights(a, b)
    return (
        "their values of y differ row by row, so they have another target or other "
        "rows. If only the order differs, keep the data frame's index when sorting"
    )


def _repeated(sample: Sample, n_rows: int) -> Sample:
    """A frequency table as one row an observation, if that makes `n_rows` of them."""
    if sample.counts.sum() != n_rows or not is_whole(sample.counts):
        return sample
    rows = np.repeat(np.arange(len(sample.y)), np.round(sample.counts).astype(int))
    return replace(sample.take(rows), counts=np.ones(n_rows), index=None)


def _common_rows(a: Sample, b: Sample) -> Array:
    """The positions in each of the row labels that both have, shape (2, common)."""
    of_a, of_b = (
        {} if s.index is None else {label: i for i, label in enumerate(s.index)}
        for s in (a, b)
    )
    if min(len(of_a), len(of_b)) < len(a.y):  # labels that recur name no row
        return np.empty((2, 0), int)
    pairs = [(i, of_b[label]) for label, i in of_a.items() if label in of_b]
    return np.array(pairs, int).reshape(-1, 2).T


def _close(a: Array, b: Array) -> bool:
    """Equal up to single precision, and to a thousandth of the range."""
    tolerance = min(2e-7 * np.abs(a).max(), 1e-3 * np.ptp(a) or np.inf)
    return a.shape == b.shape and bool(np.abs(a - b).max() <= tolerance)


def _same_y(a: Sample, b: Sample) -> bool:
    if a.y.shape != b.y.shape or not (a.is_labels or b.is_labels):
        return _close(a.y, b.y)
    n_pairs = len(np.unique(np.column_stack([a.y, b.y]), axis=0))
    return n_pairs == len(np.unique(a.y)) == len(np.unique(b.y))


def _other_weights(a: Sample, b: Sample) -> str:
    if not _close(a.counts, b.counts):
        return "they have other weights, which count the rows another number of times"
    if a.trials is not None and b.trials is not None and not _close(a.trials, b.trials):
        return "they have other numbers of trials"
    return ""


def _sorted(sample: Sample, is_labels: bool) -> Sample:
    """In the order of y; classes by their size, which does not depend on the coding."""
    keys = [key for key in (sample.counts, sample.trials) if key is not None]
    keys += list(sample.y.reshape(len(sample.y), -1).T)
    if is_labels:
        _, codes, sizes = np.unique(keys[-1], return_inverse=True, return_counts=True)
        keys.append(sizes[codes])
    return sample.take(np.lexsort(keys))


def _share_a_column(a: Sample, b: Sample, is_labels: bool) -> bool:
    """Whether some predictor of each has exactly the same association with y."""
    of_a, of_b = _explained(a, is_labels), _explained(b, is_labels)
    return bool(np.isclose(of_a[:, None], of_b, rtol=1e-9, atol=0).any())


def _explained(sample: Sample, is_labels: bool) -> Array:
    """Each column's squared correlation with y, or its share between the classes."""
    if sample.columns is None or sample.y.ndim > 1:
        return np.empty(0)
    columns = sample.columns[:, np.ptp(sample.columns, axis=0) > 0]
    columns = columns - columns.mean(axis=0)
    y = sample.y[:, None]
    basis = y == np.unique(y) if is_labels else y - y.mean()
    between = (basis.T @ columns) ** 2 / (basis * basis).sum(axis=0)[:, None]
    return between.sum(axis=0) / (columns * columns).sum(axis=0)
