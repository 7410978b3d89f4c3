"""Decide which columns an estimator gets as they are, and which are coded for it."""

import warnings
from typing import Any

from sklearn.base import clone
from sklearn.utils import get_tags

from .._fit.columns import (
    Column,
    is_frame,
    read_columns,
    read_table,
    refuse_missing,
    table_like,
    with_word_labels,
)
from .._fit.data import Data
from .._fit.fitting import fit
from .._fit.registry import class_name, is_from_sklearn
from ..terms import TermEncoder
from .restriction import (
    Subtable,
    is_column_transformer,
    parts_of,
    refers_to_columns,
    restricted,
    routes,
)

#: For each column, the estimators that may receive it; none if it is dropped.
Readers = dict[Column, list[Any]]


def encoder_for(estimator: Any, terms: Any, data: Data) -> TermEncoder:
    """A fitted encoder that codes no more than the estimator needs.

    An estimator that may read columns for itself is tried on all the terms, with more
    columns coded each time, until it fits.
    """

    def encoder(passed: list[Column] | None, allow_nan: bool = True) -> TermEncoder:
        names = None if passed is None else [column.name for column in passed]
        unfitted = TermEncoder(terms, passthrough=names, allow_nan=allow_nan)
        return unfitted.set_output(transform="default").fit(data.X)

    may_read = _may_read_columns(estimator)
    if not (may_read or takes_nan(estimator)):
        return encoder(None, allow_nan=False)
    table = read_table(data.X)
    readers = _readers(estimator, table)
    every = list(readers)
    if terms is None and not all(readers.values()):
        terms = [column.name for column in every if readers[column]]
    readers = {every[j]: readers[every[j]] for j in encoder(every).inputs()}
    _refuse_unusable(readers)
    incomplete = [column for column in readers if column.missing.any()]
    is_numeric_array = not is_frame(table) and table.dtype.kind in "biuf"
    if not incomplete and (is_numeric_array or not may_read):
        return encoder(None)

    encoded = [column for column in readers if any(map(_is_encoder, readers[column]))]
    for passed in [*(_choices(readers, encoded) if may_read else [[]]), None]:
        # An estimator that takes the levels 1, 2, 3 for numbers must not get them.
        doubtful = [c for c in passed or () if c not in encoded and _is_like_numbers(c)]
        try:
            fitted = encoder(passed)
            if doubtful:
                _try_fit(estimator, fitted, data, doubtful)
            _try_fit(estimator, fitted, data, [])
        except Exception as error:  # the search's own fits report what remains
            refuses_nan = "NaN" in str(error)
        else:
            return fitted
    if refuses_nan:
        refuse_missing([c for c in incomplete if not any(map(_is_imputer, readers[c]))])
    return encoder(encoded or None)


def subtable(encoder: TermEncoder, design: Any, data: Data) -> Subtable:
    """The user's table, and the columns that an encoder made of it."""
    return Subtable(read_table(data.X), design, encoder._origins(), data.y)


def takes_nan(estimator: Any) -> bool:
    """Whether the estimator declares that it imputes, or predicts from NaN."""
    return any(
        _is_imputer(part)
        or (
            hasattr(part, "predict")
            and hasattr(part, "__sklearn_tags__")
            and not hasattr(part, "steps")
            and get_tags(part).input_tags.allow_nan
        )
        for part in parts_of(estimator)
    )


def _may_read_columns(estimator: Any) -> bool:
    """False if it is sure to see no more in a frame than in an array of its numbers."""
    return refers_to_columns(estimator) or any(
        _is_opaque(part)
        or _is_imputer(part)
        or _is_encoder(part)
        or getattr(part, "categorical_features", None) is not None
        for part in parts_of(estimator)
    )


def _is_opaque(part: Any) -> bool:
    """Whether only a fit can show what it takes."""
    return not is_from_sklearn(part) or class_name(part) == "FunctionTransformer"


def _is_imputer(part: Any) -> bool:
    return hasattr(part, "missing_values")


def _is_vectoriser(part: Any) -> bool:
    return hasattr(part, "build_analyzer")


def _is_encoder(part: Any) -> bool:
    encoders = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
    return class_name(part) in encoders or _is_vectoriser(part)


def _may_parse(part: Any) -> bool:
    """Whether it may make features of free text or of dates."""
    return _is_vectoriser(part) or (_is_opaque(part) and hasattr(part, "transform"))


def _readers(estimator: Any, table: Any) -> Readers:
    first, everything, columns = estimator, parts_of(estimator), read_columns(table)
    while hasattr(first, "steps") or class_name(first) == "TransformedTargetRegressor":
        first = first.steps[0][1] if hasattr(first, "steps") else first.regressor
    if not is_column_transformer(first):
        return dict.fromkeys(columns, everything)
    inside = set(map(id, parts_of(first)))
    later = [part for part in everything if id(part) not in inside]
    readers: Readers = {column: [] for column in columns}
    for step, positions in routes(first, table):
        for j in [] if step == "drop" else positions:
            readers[columns[j]] += parts_of(step) + later
    return readers


def _refuse_unusable(readers: Readers) -> None:
    if dropped := [column.name for column, parts in readers.items() if not parts]:
        raise ValueError(f"terms use the columns {dropped}, which the estimator drops.")
    for column, parts in readers.items():
        if column.is_factor and not any(map(_may_parse, parts)):
            column.refuse_identifier()


def _choices(readers: Readers, encoded: list[Column]) -> list[list[Column]]:
    """The columns to pass on: all, all but text, all but factors, and only the `encoded`."""
    columns = [c for c in readers if c in encoded or _is_safe_to_try(c, readers[c])]
    choices = (
        columns,
        [c for c in columns if not c.is_text or c in encoded],
        [c for c in columns if not c.is_factor or c in encoded],
        encoded,
    )
    return list({len(choice): choice for choice in choices}.values())


def _is_safe_to_try(column: Column, parts: list[Any]) -> bool:
    is_polars = class_name(column.source) == "polars.Series"
    if is_polars and any(hasattr(part, "boosting_type") for part in parts):
        # LightGBM 4.7 ends the process on other dtypes, and raises no exception.
        return column.source.dtype.is_integer() or column.source.dtype.is_float()
    # scikit-learn may take dates for numbers, in whichever unit they are stored.
    return not column.is_time or any(map(_may_parse, parts))


def _is_like_numbers(column: Column) -> bool:
    """Whether it is a factor whose levels an estimator could convert to floats."""
    if not column.is_factor:
        return False
    try:
        [float(level) for level in column.levels if isinstance(level, str)]
    except ValueError:
        return False
    return True


def _try_fit(
    estimator: Any, encoder: TermEncoder, data: Data, renamed: list[Column]
) -> None:
    """Fit all the terms, with words for the levels of the `renamed` columns."""
    design = encoder.transform(data.X)
    if words := {column.name: with_word_labels(column) for column in renamed}:
        names = list(encoder.get_feature_names_out())
        pairs = zip(names, read_columns(design), strict=True)
        design = table_like(design, names, [words.get(n, c.source) for n, c in pairs])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = restricted(estimator, subtable(encoder, design, data))
        fit(clone(model), data.changed(X=design))
