"""The training data as one estimator sees it, with what is derived from it once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_array

from .._maths import Array, Matrix
from .._maths.design import Design
from .._maths.families import Categorical, Family, Tweedie, get_family
from .._maths.target import Target, is_whole
from ._family import default_family
from ._registry import USER_RULES, Rule, sklearn_name

_T = TypeVar("_T")


@dataclass(frozen=True)
class Settings:
    """The user's choices. They travel with each task, registered rules included."""

    family: Any = "auto"
    df: Any = "auto"
    weight_type: str = "auto"
    seed: int = 0
    user_rules: Mapping[type, Rule] = field(default_factory=lambda: dict(USER_RULES))

    def __post_init__(self) -> None:
        if self.family != "auto":
            get_family(self.family)
        if self.weight_type not in ("auto", "frequency", "precision"):
            raise ValueError(
                "weight_type must be 'auto', 'frequency' or 'precision'; "
                f"got {self.weight_type!r}."
            )
        is_number = isinstance(self.df, Real) and 0 <= float(self.df) < np.inf
        if not (
            is_number
            or callable(self.df)
            or self.df in ("auto", "perturbation", "nonzero")
        ):
            raise ValueError(
                "df must be 'auto', 'perturbation', 'nonzero', a number of at least "
                f"0, or a callable (estimator, X, y); got {self.df!r}."
            )


@dataclass(frozen=True, eq=False)
class Data:
    """The rows that an estimator was fitted on. A rule receives one.

    Attributes
    ----------
    X, y : array-like
        As the estimator received them, after any earlier steps of a pipeline.
    matrix : ndarray or sparse matrix
        `X` as floats.
    weights : ndarray
        The sample weights, or ones.
    """

    X: Any
    y: Any
    #: What the estimator's ``fit`` received besides X and y.
    params: Mapping[str, Any] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    #: Weights that were given apart from `params`, for a model already fitted.
    stated_weights: Any = None
    _memory: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def changed(self, **fields: Any) -> Data:
        return replace(self, **fields)

    def once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """Compute something that all candidates on these rows can share."""
        if key not in self._memory:
            self._memory[key] = make()
        return self._memory[key]

    @cached_property
    def n_rows(self) -> int:
        return self.X.shape[0] if hasattr(self.X, "shape") else len(self.X)

    @cached_property
    def matrix(self) -> Matrix:
        return check_array(
            self.X, accept_sparse="csr", dtype=[np.float64, np.float32], input_name="X"
        )

    @cached_property
    def sample_weight(self) -> Array | None:
        given = self.params.get("sample_weight", self.stated_weights)
        if given is None:
            nested = (
                v for k, v in self.params.items() if k.endswith("__sample_weight")
            )
            given = next(nested, None)
        return None if given is None else check_weights(given, self.n_rows)

    @cached_property
    def weights(self) -> Array:
        return (
            np.ones(self.n_rows) if self.sample_weight is None else self.sample_weight
        )

    @cached_property
    def values(self) -> Array:
        """A numeric target, flat if it has one column."""
        y = check_array(self.y, ensure_2d=False, dtype=np.float64, input_name="y")
        return y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y

    @cached_property
    def labels(self) -> Array:
        """Class labels, with one column for each output."""
        y = self.y.toarray() if hasattr(self.y, "toarray") else np.asarray(self.y)
        return y.reshape(self.n_rows, -1)

    def design(self, intercept: bool) -> Design:
        return self.once(
            ("design", intercept), lambda: Design(self.matrix, self.weights, intercept)
        )

    def family(self, estimator: Any, stated: Any = None) -> Family:
        """The user's family, else the one that a rule stated, else the estimator's."""
        chosen = stated if self.settings.family == "auto" else self.settings.family
        if chosen is None:
            return default_family(estimator)
        family = get_family(chosen)
        if not callable(chosen) and isinstance(family, Categorical) != is_classifier(
            estimator
        ):
            raise ValueError(
                f"family={chosen!r} does not suit {type(estimator).__name__}: "
                "classifiers have the categorical family, and no regressor does."
            )
        return family

    def target(self, estimator: Any, family: Family | None = None) -> Target:
        """The target as a fitted predictor's likelihood reads it."""
        reading, weights = self.settings.weight_type, self.sample_weight
        if is_classifier(estimator):
            classes = self._classes(estimator)
            key = tuple(tuple(labels.tolist()) for labels in classes)
            return self.once(
                key,
                lambda: Target.read(
                    indicators(self.labels, classes), weights, reading, classes
                ),
            )
        is_poisson = (family or self.family(estimator)) == Tweedie(1)
        if (
            is_poisson
            and reading == "auto"
            and weights is not None
            and not is_whole(self.values)
        ):
            reading = (
                "precision"  # rates cannot be repeated counts: these are exposures
            )
        return self.once(reading, lambda: Target.read(self.values, weights, reading))

    @cached_property
    def rows(self) -> Target:
        """The target of a density, which only counts the rows."""
        weights, reading = self.sample_weight, self.settings.weight_type
        if reading == "auto":
            reading = (
                "frequency" if weights is None or is_whole(weights) else "precision"
            )
        if weights is not None and reading == "precision":
            # A density has no one dispersion to divide, so these are relative counts.
            weights = weights / weights[weights > 0].mean()
        ones = np.ones(self.n_rows)
        counts = ones if weights is None else weights
        return Target(ones, counts, ones, reading)

    def _classes(self, estimator: Any) -> tuple[Array, ...]:
        if not hasattr(estimator, "classes_"):
            return tuple(map(np.unique, self.labels.T))
        classes, n_outputs = estimator.classes_, self.labels.shape[1]
        if n_outputs == 1:
            return (np.asarray(classes[0] if isinstance(classes, list) else classes),)
        if np.ndim(classes[0]):
            return tuple(map(np.asarray, classes))
        return (np.array([0, 1]),) * n_outputs


def check_weights(weights: Any, n_rows: int) -> Array:
    if isinstance(weights, Real):
        weights = np.full(n_rows, float(weights))
    weights = check_array(
        weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight.shape == {weights.shape}, expected ({n_rows},): one weight a row."
        )
    if weights.min() < 0:
        raise ValueError(
            "sample_weight holds negative weights, which have no likelihood."
        )
    if weights.max() == 0:
        raise ValueError("All sample weights are zero, so no rows are left.")
    return weights


def indicators(labels: Array, classes: tuple[Array, ...]) -> Array:
    """One column for each class of each output."""
    parts = [
        column[:, None] == known
        for column, known in zip(labels.T, classes, strict=True)
    ]
    if not all(part.any(axis=1).all() for part in parts):
        raise ValueError("y holds labels that the classifier was not fitted on.")
    return np.hstack(parts).astype(float)


def guarded(estimator: Any, X: Any) -> Any:
    """X itself, or a copy if the estimator might write to it."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    for part in parts:
        if not hasattr(part, "fit"):
            continue
        in_place = any(
            getattr(part, name, True) is False for name in ("copy", "copy_X", "copy_x")
        )
        foreign = hasattr(part, "transform") and sklearn_name(part) in (
            "",
            "FunctionTransformer",
        )
        if in_place or foreign:
            return deepcopy(X)
    return X
