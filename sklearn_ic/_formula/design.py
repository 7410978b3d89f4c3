"""From a table to the numeric columns, offset, trials and groups of a formula model."""

import warnings
from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple, TypedDict

import numpy as np
from sklearn.utils import assert_all_finite
lazy import pandas as pd
lazy from formulaic.errors import FormulaicError
lazy from formulaic.materializers import PandasMaterializer
lazy from formulaic.transforms import C

from .._fit.columns import (
    Column,
    check_size,
    distinct_names,
    is_frame,
    read_table,
    refuse_new_levels,
    select,
)
from .._linalg import Array
from ..exceptions import MissingValueError
from .terms import (
    Formula,
    as_factors,
    bare_columns,
    inputs_of,
    is_intercept,
    label_of,
    parse,
    quoted,
)


class Coding(TypedDict):
    """What a fit has learnt of its columns. It is stored, so it is a plain dict."""

    #: The columns of the training table, and those of the offset, trials and groups.
    input_names: list[str]
    special: list[str]
    #: formulaic's ModelSpec of the terms, and of the offset if there is one.
    terms: Any
    offset: Any
    trials: str | None
    groups: str | None
    has_intercept: bool
    #: The name of each column of the design.
    columns: list[str]


class Rows(NamedTuple):
    """Some rows, as a model reads them."""

    #: Shape (n, p), without the intercept.
    design: Array
    offset: Array
    trials: Array | None
    #: Each row's label.
    groups: Array | None


def _name(model: Any, parameter: str, names: Sequence[str]) -> str | None:
    """The column that `trials` or `groups` names."""
    given = getattr(model, parameter)
    if given is not None and (np.ndim(given) or str(given) not in names):
        shown = "an array" if np.ndim(given) else repr(given)
        raise ValueError(
            f"{parameter} must name one of the columns {list(names[:20])}; got {shown}."
        )
    return None if given is None else str(given)


def _offset_formula(offset: Any, names: Sequence[str]) -> Formula | None:
    if offset is None:
        return None
    if not isinstance(offset, str):
        raise ValueError(
            "offset must be an expression in the columns of X, such as "
            f"'log(exposure)'; got {type(offset).__name__}."
        )
    return parse(f"0 + {quoted(offset)}" if offset in names else f"0 + I({offset})")


def special_columns(model: Any, names: Sequence[str]) -> list[str]:
    """The columns of the offset, the trials and the groups."""
    named = (_name(model, parameter, names) for parameter in ("trials", "groups"))
    of_offset = inputs_of(_offset_formula(model.offset, names) or (), names)
    return [*of_offset, *(name for name in named if name is not None)]


def formula_of(model: Any, names: Sequence[str]) -> Formula:
    """The model's terms. None stands for every column that has no other role."""
    if model.formula is None:
        special = special_columns(model, names)
        return parse(" + ".join(["1", *(quoted(n) for n in names if n not in special)]))
    if not isinstance(model.formula, str):
        raise ValueError(
            f"formula must be None or text such as 'a + b'; got {model.formula!r}."
        )
    return parse(model.formula)


def _read(table: Any, names: Sequence[str], used: Sequence[str]) -> dict[str, Column]:
    if not is_frame(table) and table.dtype.kind == "f":
        assert_all_finite(table, input_name="X")  # as scikit-learn's estimators do
    positions = {name: j for j, name in enumerate(names)}
    if absent := [name for name in used if name not in positions]:
        raise ValueError(f"X lacks the columns {absent}, which the model uses.")
    columns = {name: Column(name, select(table, positions[name])) for name in used}
    if incomplete := [name for name, c in columns.items() if c.missing.any()]:
        raise MissingValueError(
            f"The columns {incomplete} have missing values (NaN). Models are comparable "
            "only on the same rows, so none is dropped here: drop or impute them first."
        )
    return columns


def _trials(column: Column) -> Array:
    trials = column.numbers()
    if trials.min() < 1 or np.any(trials % 1):
        raise ValueError(
            f"The trials in column {column.name!r} must be whole numbers of at least 1."
        )
    return trials


def trials_of(model: Any, X: Any) -> Array | None:
    """Each row's number of trials, whether or not the model is fitted."""
    if model.trials is None:
        return None
    table = read_table(X)
    names = distinct_names(table)
    name = str(_name(model, "trials", names))
    return _trials(_read(table, names, [name])[name])


def _as_factor(values: Any, *arguments: Any, **options: Any) -> Any:
    """formulaic's C, with whole numbers as integers again, so that a level is 2, not 2.0."""
    is_float = getattr(values, "dtype", None) == np.float64
    if is_float and np.all((values % 1 == 0) & (np.abs(values) < 2**53)):
        values = values.astype(np.int64)
    return C(values, *arguments, **options)


_FUNCTIONS = {"C": _as_factor, "factor": _as_factor, "sqrt": np.sqrt, "log1p": np.log1p}


def _evaluated(spec: Any, columns: dict[str, Column], n_rows: int) -> tuple[Array, Any]:
    """The columns of a formula or a ModelSpec, and the ModelSpec that builds them again."""

    def values(column: Column) -> Any:
        if not column.is_factor:
            return column.numbers()  # floats, so that a power cannot overflow
        return pd.Categorical(column.values, column.levels)

    read = inputs_of(getattr(spec, "formula", spec), list(columns))
    frame = pd.DataFrame({n: values(columns[n]) for n in read}, pd.RangeIndex(n_rows))
    # formulaic's own Q fails on a backslash.
    materializer = PandasMaterializer(frame, _FUNCTIONS | {"Q": frame.__getitem__})
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            # They are of new levels and NaN, which are refused below.
            warnings.simplefilter("ignore")
            matrix = materializer.get_model_matrix(
                spec, output="numpy", na_action="ignore"
            )
    except FormulaicError as error:
        raise ValueError(
            f"{error} Inside a function, a column's name needs backticks if it has a dot or a "
            "space, and must differ from the functions' names."
        ) from None
    design, spec = np.asarray(matrix, dtype=float), matrix.model_spec
    for factor, coded in spec.factor_contrasts.items():
        found = pd.unique(np.asarray(materializer.factor_cache[factor.expr].values))
        refuse_new_levels(repr(factor.expr), found.tolist(), coded.levels)
    if not (is_finite := np.isfinite(design).all(axis=0)).all():
        raise ValueError(
            f"The term {spec.column_names[is_finite.argmin()]!r} is NaN or infinite in "
            f"{np.sum(~np.isfinite(design[:, is_finite.argmin()]))} of {n_rows} rows."
        )
    return design, spec


def _rows(
    design: Array, offset: Array | None, coding: Coding, columns: dict[str, Column]
) -> Rows:
    trials, groups = coding["trials"], coding["groups"]
    if offset is not None and (
        offset.shape[1] != 1 or coding["offset"].factor_contrasts
    ):
        raise ValueError("offset must give one number a row.")
    return Rows(
        design[:, int(coding["has_intercept"]) :],
        np.zeros(len(design)) if offset is None else offset[:, 0],
        None if trials is None else _trials(columns[trials]),
        None if groups is None else columns[groups].values,
    )


def _check_levels(formula: Formula, columns: dict[str, Column], n_rows: int) -> None:
    """Refuse an identifier, or a design too large to build, before building it."""
    width = 0
    for term in formula:
        factors = [columns[n] for n in bare_columns(term) if columns[n].is_factor]
        factors += [columns[name] for name in as_factors(term) if name in columns]
        for column in factors:
            if column.is_factor:
                column.refuse_identifier()
        width += prod(len(column.levels) for column in factors)
    check_size(n_rows, width)


def learn_coding(model: Any, X: Any) -> tuple[Coding, Rows]:
    """Find the levels, knots and centres of a model's terms, and code these rows."""
    table = read_table(X)
    names = distinct_names(table)
    formula, offset = formula_of(model, names), _offset_formula(model.offset, names)
    inputs, special = inputs_of(formula, names), special_columns(model, names)
    columns = _read(table, names, inputs + special)
    _check_levels(formula, columns, len(table))
    design, spec = _evaluated(formula, columns, len(table))
    offsets, offset = (
        _evaluated(offset, columns, len(table)) if offset else (None, None)
    )
    coding = Coding(
        input_names=names,
        special=special,
        terms=spec,
        offset=offset,
        trials=_name(model, "trials", names),
        groups=_name(model, "groups", names),
        has_intercept=any(map(is_intercept, formula)),
        columns=[
            label_of(part.term, column)
            for part in spec.structure
            if not is_intercept(part.term)
            for column in part.columns
        ],
    )
    return coding, _rows(design, offsets, coding, columns)


def coded_rows(coding: Coding, X: Any) -> Rows:
    """Code any rows as the training rows were. A frame's columns are found by name."""
    table = read_table(X)
    names = distinct_names(table) if is_frame(table) else coding["input_names"]
    inputs = inputs_of(coding["terms"].formula, coding["input_names"])
    columns = _read(table, names, inputs + coding["special"])
    design, offset = (
        None if spec is None else _evaluated(spec, columns, len(table))[0]
        for spec in (coding["terms"], coding["offset"])
    )
    assert design is not None
    return _rows(design, offset, coding, columns)
