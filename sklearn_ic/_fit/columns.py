"""Read the columns of a frame, an array or a list, and put a table together again."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._linalg import Array

#: The coded design is dense, at eight bytes a cell.
MAX_CELLS = 500_000_000
#: A factor with more levels than both of these, the second for each row, is an identifier.
#: Paired data have half a level a row.
_MAX_LEVELS, _MAX_LEVELS_PER_ROW = 20, 0.75
_TIMES = (date, time, timedelta, np.datetime64, np.timedelta64)


class ColumnError(ValueError, TypeError):
    """A column holds neither numbers nor levels. scikit-learn expects a TypeError."""


def is_missing(values: Array) -> Array:
    """Mark each NaN, NaT, None and pandas.NA."""
    if values.dtype.kind in "fmM":
        return np.isnan(values)
    if values.dtype != object:
        return np.zeros(values.shape, bool)
    marks = (
        v is None
        or type(v).__name__ == "NAType"
        or (v != v) is True
        or (v != v) is np.True_
        for v in values.flat
    )
    return np.fromiter(marks, bool, values.size).reshape(values.shape)


def number_labels(labels: Iterable[Any]) -> tuple[list[Any], Array]:
    """The distinct labels in their order of appearance, and each row's number among them."""
    numbers: dict[Any, int] = {}
    of_row = [numbers.setdefault(label, len(numbers)) for label in labels]
    return list(numbers), np.array(of_row, int)


def refuse_new_levels(
    subject: str, labels: Iterable[Any], levels: Iterable[Any]
) -> None:
    if unknown := set(labels).difference(levels):
        raise ValueError(
            f"{subject} has levels that fit did not see: {sorted(unknown, key=str)[:5]}."
        )


def column_names(X: Any) -> list[Any]:
    return list(X.columns) if is_frame(X) else [f"x{j}" for j in range(np.shape(X)[1])]


def distinct_names(X: Any) -> list[str]:
    names = list(map(str, column_names(X)))
    if len(set(names)) < len(names):
        raise ValueError(
            "X has several columns of one name, so terms cannot name them."
        )
    return names


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"The design would have {n_rows:,} x {n_columns:,} cells, and the limit is "
            f"{MAX_CELLS:,}. Drop identifier columns, or search a lasso with ICSearchCV."
        )


class Column:
    """One input column: a pandas or polars series, or an array of shape (n,)."""

    def __init__(self, name: str, source: Any) -> None:
        self.name, self.source = name, source

    @cached_property
    def is_categorical(self) -> bool:
        """Whether its dtype declares it a factor, in pandas, polars or Arrow."""
        dtype = self.source.dtype
        return not isinstance(dtype, np.dtype) and str(dtype).lower().startswith(
            ("categor", "enum", "dictionary")
        )

    @cached_property
    def values(self) -> Array:
        """Real numbers in their own dtype, and anything else as objects."""
        values = np.asarray(self.source)
        if values.ndim == 1 and values.dtype.kind in "biuf" and not self.is_categorical:
            return values
        # An array's own list would turn dates into integers.
        is_time = values.dtype.kind in "mM" and values is self.source
        listed = getattr(self.source, "to_list", values.tolist)
        return np.fromiter(values if is_time else listed(), object, len(values))

    @cached_property
    def missing(self) -> Array:
        return is_missing(self.values)

    @cached_property
    def _types(self) -> set[type]:
        """The types of the values that are present, unless the dtype is numeric."""
        is_object = self.values.dtype == object
        return set(map(type, self.values[~self.missing])) if is_object else set()

    @cached_property
    def is_text(self) -> bool:
        are_text = {issubclass(kind, str | bytes) for kind in self._types}
        return are_text == {True} and not self.is_categorical

    @property
    def is_time(self) -> bool:
        has_times = any(issubclass(kind, _TIMES) for kind in self._types)
        return has_times and not self.is_categorical

    @property
    def is_factor(self) -> bool:
        return self.is_categorical or self.is_text

    @cached_property
    def levels(self) -> list[Any]:
        """The levels that occur, in their declared order or else sorted."""
        present, dtype = set(self.values[~self.missing]), self.source.dtype
        declared: Any = getattr(dtype, "categories", None)
        if not hasattr(declared, "to_list"):
            return sorted(present)
        return [level for level in declared.to_list() if level in present]

    def refuse_identifier(self) -> None:
        n_rows = np.count_nonzero(~self.missing)
        if len(self.levels) > max(_MAX_LEVELS, _MAX_LEVELS_PER_ROW * n_rows):
            raise ValueError(
                f"Column {self.name!r} has {len(self.levels):,} levels in {n_rows:,} rows, "
                "so it is an identifier, and would fit nearly every row exactly. Drop "
                "it or leave it out of terms; if it holds numbers or dates, convert it."
            )

    def indicators(self, levels: Sequence[Any]) -> Array:
        """Shape (levels, n), with NaN where the level is missing."""
        codes = {level: code for code, level in enumerate(levels)}
        rows = np.flatnonzero(~self.missing)
        labels = self.values[rows].tolist()
        refuse_new_levels(f"Column {self.name!r}", labels, levels)
        coded = np.zeros((len(levels), len(self.values)))
        coded[[codes[label] for label in labels], rows] = 1
        coded[:, self.missing] = np.nan
        return coded

    def numbers(self) -> Array:
        """Floats of shape (n,), with NaN where the value is missing."""
        for kind in self._types:
            is_real = issubclass(kind, Number | np.bool_ | str | bytes)
            if not is_real or issubclass(kind, (complex, *_TIMES)):
                raise self._not_numbers(kind)
        try:
            numbers = np.where(self.missing, np.nan, self.values).astype(float)
        except ValueError as error:
            raise ColumnError(
                f"Column {self.name!r} has text among its numbers ({error}). Make it "
                "all numbers or all text, the same in fit and predict."
            ) from None
        self.refuse_infinity(numbers)
        return numbers

    def refuse_infinity(self, values: Array) -> None:
        if values.dtype.kind == "f" and np.isinf(values).any():
            raise ValueError(f"Column {self.name!r} contains infinity.")

    def _not_numbers(self, kind: type) -> ColumnError:
        cause = (
            "dates and times have no unit. Make it numbers, such as days since the first"
            if self.is_time
            else "a term's argument must be a string or a real number. Make it numbers"
        )
        return ColumnError(
            f"Column {self.name!r} has type {self.source.dtype} and holds {kind.__name__} "
            f"values, but {cause}, or categorical, or leave it out of terms."
        )


def refuse_missing(columns: list[Column]) -> None:
    if incomplete := [column.name for column in columns if column.missing.any()]:
        raise ValueError(
            f"The columns {incomplete} have missing values (NaN), which the estimator "
            "does not take. Drop those rows, or impute them, as in its pipeline."
        )


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def read_table(X: Any) -> Any:
    """A frame as it is, and anything else as a dense array of two dimensions."""
    if is_frame(X):
        return X
    if sparse.issparse(X):
        check_size(*X.shape)
        X = X.toarray()
    # A list that mixes text and numbers must not become all text.
    dtype = object if isinstance(X, list) else None
    return check_array(X, dtype=dtype, ensure_all_finite=False)


def read_columns(table: Any) -> list[Column]:
    return [
        Column(str(name), select(table, j))
        for j, name in enumerate(column_names(table))
    ]


def select(table: Any, positions: Any) -> Any:
    """One column or a list of them, in the table's own form."""
    return (table.iloc if hasattr(table, "iloc") else table)[:, positions]


def in_order(table: Any, fitted: list[str]) -> Any:
    """Match a frame's columns by name. scikit-learn checks only names that are strings."""
    names = list(map(str, table.columns)) if is_frame(table) else fitted
    pairs = zip(names, fitted, strict=True)
    moved = [new for new, old in pairs if new != old and new in fitted]
    if moved and set(names) != set(fitted):
        raise ValueError(
            f"The columns {moved[:20]} are not where they were in fit, which had the "
            f"columns {fitted[:20]}."
        )
    return select(table, list(map(names.index, fitted))) if moved else table


def as_array(frame: Any) -> Array:
    """An array of numbers if the columns are numbers, and otherwise of objects."""
    columns = read_columns(frame)
    arrays = [column.values for column in columns]
    for j, column in enumerate(columns):
        if arrays[j].dtype == object and not column.is_factor:
            with suppress(ColumnError):
                arrays[j] = column.numbers()
    return table_like(None, (), arrays) if arrays else np.empty((len(frame), 0))


def table_like(like: Any, names: Sequence[Any], columns: Sequence[Any]) -> Any:
    """A table of the same library and rows as `like`, from its columns and from arrays."""
    if not is_frame(like):
        is_numeric = all(column.dtype.kind in "biuf" for column in columns)
        return np.array(columns, dtype=None if is_numeric else object).T
    if not hasattr(like, "iloc"):
        return type(like)(dict(zip(names, columns, strict=True)))
    # Arrays, since an index with repeated labels cannot be aligned.
    arrays = (getattr(column, "array", column) for column in columns)
    frame = sys.modules["pandas"].DataFrame(dict(enumerate(arrays)), like.index)
    return frame.set_axis(names, axis=1)


def with_word_labels(column: Column) -> Any:
    """A factor of the same kind, with levels that cannot be taken for numbers."""
    words = {level: f"level {code}" for code, level in enumerate(column.levels)}
    labels, source = (
        [words.get(value) for value in column.values.tolist()],
        column.source,
    )
    if isinstance(source, np.ndarray):
        return np.array(labels, dtype=object)
    if hasattr(source, "iloc"):
        return type(source)(
            labels, dtype="category" if column.is_categorical else object
        )
    return type(source)(labels, dtype=source.dtype if column.is_text else _enum(words))


def _enum(words: dict[Any, str]) -> Any:
    return sys.modules["polars"].Enum(list(words.values()))
