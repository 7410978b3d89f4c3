"""The estimator for a subset: its references to columns, cut down to those that it gets."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline

from .._fit.columns import column_names, is_frame, select
from .._fit.data import Data
from .._fit.pipelines import split_params
from .._fit.registry import class_name
from ..families import Gaussian

#: The parameters of scikit-learn, LightGBM and XGBoost that list some columns,
_SELECTIONS = ("categorical_features",)
#: that list groups of columns,
_GROUPS = ("interaction_cst", "interaction_constraints")
#: and that have a value for each column; here, the value for a new 0-or-1 column.
_EACH_COLUMN = {
    "monotonic_cst": 0,
    "monotone_constraints": 0,
    "feature_types": "q",
    "feature_weights": 1.0,
    "categories": [0.0, 1.0],
    "drop": 0.0,
    "n_bins": 2,
}
#: The origin of a column that stands for no one input, as a product of factors does.
NO_ORIGIN = -1


@dataclass(frozen=True)
class Subtable:
    """The table that an estimator was written for, and the one that it gets instead."""

    whole: Any
    part: Any
    #: For each column of `part`, the position of the column of `whole` that it stands for.
    origins: list[int]
    y: Any = None

    def standing_for(self, positions: list[int]) -> list[int]:
        """The columns of `part` for these columns of `whole`, in their order."""
        found: dict[int, list[int]] = {}
        for new, origin in enumerate(self.origins):
            found.setdefault(origin, []).append(new)
        return [new for origin in positions for new in found.get(origin, ())]

    def keys(self, columns: list[int]) -> list[Any]:
        """Columns of `part` by name, or by position if it is an array."""
        if not is_frame(self.part):
            return columns
        names = list(self.part.columns)
        return [names[new] for new in columns]

    def within(self, positions: list[int]) -> Subtable:
        """What a transformer of some columns of `whole` sees."""
        columns = self.standing_for(positions)
        origins = [positions.index(self.origins[new]) for new in columns]
        whole, part = select(self.whole, positions), select(self.part, columns)
        return Subtable(whole, part, origins, self.y)

    def after(self, step: Any, restricted_step: Any) -> Subtable:
        """What the next step of a pipeline sees. Output columns are matched by name."""
        before = list(map(str, column_names(self.whole)))
        given = [before[j] if j != NO_ORIGIN else "" for j in self.origins]
        if is_frame(self.part):
            given = list(self.part.columns)
        whole, names = _output(step, self.whole, self.y, before)
        part, new_names = _output(restricted_step, self.part, self.y, given)
        known = {name: j for j, name in enumerate(names)}
        origins = [known.get(name, NO_ORIGIN) for name in new_names]
        return Subtable(whole, part, origins, self.y)


def _output(step: Any, X: Any, y: Any, names: list[str]) -> tuple[Any, list[str]]:
    step = clone(step)
    output = step.fit_transform(X, y)
    if hasattr(step, "get_feature_names_out"):
        names = list(step.get_feature_names_out(names))
    return output, names


def positions_of(selection: Any, table: Any) -> list[int]:
    """Read any selection of columns that a ColumnTransformer takes."""
    if callable(selection):
        selection = selection(table)
    everything = np.arange(table.shape[1])

    def position(key: Any) -> Any:
        if not isinstance(key, str):
            return key
        if not (is_frame(table) and key in table.columns):
            raise ValueError(f"The estimator names the column {key!r}, which X lacks.")
        return list(table.columns).index(key)

    if isinstance(selection, slice):  # one of names includes its end
        stop = position(selection.stop)
        stop = stop + 1 if isinstance(selection.stop, str) else stop
        return everything[position(selection.start) : stop : selection.step].tolist()
    keys = [selection] if np.isscalar(selection) else selection
    return everything[[position(key) for key in keys]].tolist()


def routes(union: Any, table: Any) -> list[tuple[Any, list[int]]]:
    """A ColumnTransformer's transformers with their columns; last, its remainder."""
    listed = [(step, positions_of(keys, table)) for _, step, keys in union.transformers]
    taken = {j for _, positions in listed for j in positions}
    rest = [j for j in range(table.shape[1]) if j not in taken]
    return [*listed, (union.remainder, rest)]


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def is_column_transformer(step: Any) -> bool:
    return hasattr(step, "transformers") and hasattr(step, "remainder")


def parts_of(estimator: Any) -> list[Any]:
    """The estimator, and all those inside it."""
    if not is_estimator(estimator):
        return []
    inside = estimator.get_params(deep=True).values()
    return [part for part in (estimator, *inside) if is_estimator(part)]


def _references(estimator: Any) -> Iterator[tuple[str, Any]]:
    for name, value in estimator.get_params(deep=False).items():
        is_listed = name in (*_SELECTIONS, *_GROUPS) or name in _EACH_COLUMN
        if is_listed and hasattr(value, "__len__") and not isinstance(value, str):
            yield name, value


def refers_to_columns(estimator: Any) -> bool:
    return any(
        is_column_transformer(part) or any(_references(part))
        for part in parts_of(estimator)
    )


def restricted(estimator: Any, table: Subtable) -> Any:
    """The estimator that does to `table.part` what this one does to `table.whole`."""
    if not refers_to_columns(estimator):
        return estimator
    if is_column_transformer(estimator):
        changes = _restricted_routes(estimator, table)
    elif hasattr(estimator, "steps"):
        changes = {"steps": _restricted_steps(estimator.steps, table)}
    else:
        changes = {
            name: _restricted_value(name, value, table)
            for name, value in _references(estimator)
        }
        # The members of a wrapper get its columns; a stack's last model does not.
        changes |= {
            name: restricted(member, table)
            for name, member in estimator.get_params(deep=True).items()
            if is_estimator(member) and "__" not in name and name != "final_estimator"
        }
    return clone(estimator).set_params(**changes)


def _restricted_value(name: str, value: Any, table: Subtable) -> Any:
    def columns(selection: Any) -> list[int]:
        return table.standing_for(positions_of(selection, table.whole))

    if name in _SELECTIONS:
        return table.keys(columns(value))
    if name in _GROUPS:  # only XGBoost takes names here, and needs them
        by_name = any(isinstance(key, str) for group in value for key in group)
        groups = filter(None, map(columns, value))
        return [table.keys(group) if by_name else group for group in groups] or None
    default = _EACH_COLUMN[name]
    if isinstance(value, Mapping):
        value = [value.get(key, default) for key in column_names(table.whole)]
    values = [default if j == NO_ORIGIN else value[j] for j in table.origins]
    return tuple(values) if name == "monotone_constraints" else values


def _restricted_routes(union: Any, table: Subtable) -> dict[str, Any]:
    def for_columns(step: Any, positions: list[int]) -> Any:
        if refers_to_columns(step) and table.standing_for(positions):
            return restricted(step, table.within(positions))
        return step

    *listed, rest = routes(union, table.whole)
    transformers = []
    for (name, _, given), (step, old) in zip(union.transformers, listed, strict=True):
        keys = table.keys(table.standing_for(old))
        # A single key, as for a text vectoriser, selects a column of one dimension.
        is_single = np.isscalar(given) and keys
        transformers.append(
            (name, for_columns(step, old), keys[0] if is_single else keys)
        )
    if others := table.keys(table.standing_for([NO_ORIGIN])):
        transformers.append(("other_terms", "passthrough", others))
    return {"transformers": transformers, "remainder": for_columns(*rest)}


def _restricted_steps(steps: list[Any], table: Subtable) -> list[Any]:
    (name, first), *later = steps
    new = restricted(first, table)
    if any(refers_to_columns(step) for _, step in later):
        with suppress(Exception):  # the candidate's fit meets it too, and reports it
            table = table.after(first, new) if hasattr(first, "transform") else table
            later = _restricted_steps(later, table)
    return [(name, new), *later]


def without_columns(model: Any, data: Data) -> Any:
    """The model of the empty subset, which is fitted to one column of zeros."""
    if hasattr(model, "steps"):
        *earlier, (name, last) = model.steps
        params = split_params(model, data.params)[name]
        last = without_columns(last, data.changed(params=params))
        return Pipeline([*((key, "passthrough") for key, _ in earlier), (name, last)])
    model = clone(model)
    if class_name(model) == "TransformedTargetRegressor":
        inner = DummyRegressor() if model.regressor is None else model.regressor
        return model.set_params(regressor=without_columns(inner, data))
    if getattr(model, "solver", None) == "newton-cholesky":
        return model.set_params(solver="lbfgs")  # a column of zeros is singular
    needs_own_fit = hasattr(model, "fit_intercept") or set(data.params) - {
        "sample_weight"
    }
    if needs_own_fit or not (is_classifier(model) or data.family(model) == Gaussian()):
        return model
    dummy = DummyClassifier() if is_classifier(model) else DummyRegressor()
    if get_config()["enable_metadata_routing"]:
        dummy.set_fit_request(sample_weight=True)
    return dummy
