"""The training data as one estimator sees it, with what is derived from it once."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import check_array

from .._likelihood.target import Target, is_whole
from .._linalg import Array, Matrix
from .._linalg.design import Design
from ..families import (
    Bernoulli,
    Categorical,
    CountFamily,
    Family,
    Gaussian,
    Tweedie,
    get_family,
)
from .losses import default_family
from .registry import USER_RULES, Rule, entry_of
from .weights import check_weights, could_be_repeats


@dataclass(frozen=True)
class Settings:
    """The user's choices. They travel with each task, registered rules included."""

    family: Any = "auto"
    df: Any = "auto"
    weight_type: str = "auto"
    seed: int = 0
    #: False if held-out rows alone decide, so that df is only shown and may be rough.
    ranks_by_df: bool = True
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
    #: The user's data, of which these are a transform or a part.
    source: Data | None = None
    _memory: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    _targets: dict[Hashable, Target] = field(
        default_factory=dict, init=False, repr=False
    )

    def changed(self, **fields: Any) -> Data:
        new = replace(self, source=self.source or self, **fields)
        if fields.keys() == {"X"}:  # one target then serves any number of candidates
            object.__setattr__(new, "_targets", self._targets)
        return new

    def take(self, rows: Array) -> Data:
        """Some of the rows, with their part of every fit parameter that has n rows."""
        params = take_params(self.params, rows, self.n_rows)
        y = None if self.y is None else take_rows(self.y, rows)
        return self.changed(X=take_rows(self.X, rows), y=y, params=params)

    def __getstate__(self) -> dict[str, Any]:
        # A worker derives the rest again sooner than it could receive it.
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | {
            "_memory": {},
            "_targets": {},
        }

    def once[T](self, key: Hashable, make: Callable[[], T]) -> T:
        """Compute something that all candidates on these rows can share."""
        memory = self._memory  # another thread may `forget` it meanwhile
        if key not in memory:
            memory[key] = make()
        return memory[key]

    def forget(self) -> None:
        """Free the memory of what `once` has computed."""
        object.__setattr__(self, "_memory", {})

    @cached_property
    def n_rows(self) -> int:
        return self.X.shape[0] if hasattr(self.X, "shape") else len(self.X)

    @cached_property
    def matrix(self) -> Matrix:
        return check_array(
            self.X, accept_sparse="csr", dtype=[np.float64, np.float32], input_name="X"
        )

    @property
    def dense(self) -> Array:
        X = self.matrix
        return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)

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
        y = numeric_target(self.y)
        return y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y

    @cached_property
    def labels(self) -> Array:
        """Class labels, with one column for each output."""
        y = self.y.toarray() if hasattr(self.y, "toarray") else np.asarray(self.y)
        # A frame of nullable columns becomes an array of objects.
        if y.dtype == object and all(isinstance(v, Real | np.bool_) for v in y.flat):
            y = np.array(y.tolist())
        return y.reshape(self.n_rows, -1)

    def design(self, intercept: bool) -> Design:
        return self.once(
            ("design", intercept), lambda: Design(self.matrix, self.weights, intercept)
        )

    def family(self, estimator: Any, stated: Any = None) -> Family:
        """The user's family, else the one that a rule stated, else the estimator's."""
        chosen = stated if self.settings.family == "auto" else self.settings.family
        if chosen is None:
            family = default_family(estimator)
            # Shares between 0 and 1 have no such probability, only a mean.
            is_share = family == Bernoulli() and not is_whole(self.values)
            return Gaussian() if is_share else family
        family = get_family(chosen)
        if not callable(chosen) and isinstance(family, Categorical) != is_classifier(
            estimator
        ):
            raise ValueError(
                f"family={chosen!r} does not suit {type(estimator).__name__}: "
                "classifiers have the categorical family, and no regressor does."
            )
        return family

    @cached_property
    def weight_type(self) -> str:
        """How the weights are read: "auto" is "frequency" where rows could be repeats."""
        if self.settings.weight_type != "auto":
            return self.settings.weight_type
        # Judged on the user's data, so that every candidate reads them alike.
        source, weights = self.source or self, self.sample_weight
        if weights is None or source.once(
            ("repeats", weights.tobytes()),
            lambda: could_be_repeats(weights, source.X, source.y),
        ):
            return "frequency"
        return "precision"

    @cached_property
    def _relative_weights(self) -> Array:
        return self.weights / self.weights[self.weights > 0].mean()

    def target(self, estimator: Any, family: Family | None = None) -> Target:
        """The target as a fitted predictor's likelihood reads it."""
        reading, weights = self.weight_type, self.weights
        is_automatic = self.settings.weight_type == "auto"
        # Labels and counts have no dispersion to absorb the scale of such weights.
        is_relative = reading == "precision" and (is_automatic or not is_whole(weights))
        if is_classifier(estimator):
            weights = self._relative_weights if is_relative else weights
            classes = self._classes(estimator)
            key = tuple(tuple(labels.tolist()) for labels in classes)
            if key not in self._targets:
                y = indicators(self.labels, classes)
                self._targets[key] = Target.read(y, weights, reading, classes)
            return self._targets[key]
        if self.sample_weight is not None:
            family = family or self.family(estimator)
            # Rates cannot be repeated counts, so their weights are exposures.
            if is_automatic and family == Tweedie(1) and not is_whole(self.values):
                reading = "precision"
        is_relative &= isinstance(family, CountFamily)
        if (reading, is_relative) not in self._targets:
            weights = self._relative_weights if is_relative else weights
            self._targets[reading, is_relative] = Target.read(
                self.values, weights, reading
            )
        target, trials_of = (
            self._targets[reading, is_relative],
            entry_of(estimator).trials,
        )
        if not trials_of or estimator.trials is None:
            return target
        return self.once(
            ("target", reading, is_relative, str(estimator.trials)),
            lambda: replace(target, trials=trials_of(estimator, self.X)),
        )

    @cached_property
    def rows(self) -> Target:
        """The target of a density, which only counts the rows."""
        # A density has no one dispersion to divide, so precisions are relative counts.
        is_relative = self.weight_type == "precision"
        ones = np.ones(self.n_rows)
        counts = self._relative_weights if is_relative else self.weights
        return Target(ones, counts, ones, self.weight_type)

    def _classes(self, estimator: Any) -> tuple[Array, ...]:
        if not hasattr(estimator, "classes_"):
            return self.once("classes", lambda: tuple(map(np.unique, self.labels.T)))
        classes, n_outputs = estimator.classes_, self.labels.shape[1]
        if n_outputs == 1:
            return (np.asarray(classes[0] if isinstance(classes, list) else classes),)
        if np.ndim(classes[0]):
            return tuple(map(np.asarray, classes))
        return (np.array([0, 1]),) * n_outputs


def numeric_target(y: Any) -> Array:
    try:
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    except ValueError as error:
        if not str(error).startswith("could not convert string"):
            raise
        raise ValueError(
            f"y must hold numbers, but {error}. For a binomial model of two labels, pass "
            "y == label."
        ) from None


def _length(values: Any) -> int | None:
    if hasattr(values, "shape"):
        return values.shape[0] if values.shape else None
    return len(values) if isinstance(values, list | tuple) else None


def take_params(params: Mapping[str, Any], rows: Array, n_rows: int) -> dict[str, Any]:
    """Some rows of each parameter that has one value a row; the others whole."""
    taken = dict(params)
    for name, value in params.items():
        if name.endswith("init_score") and np.ndim(value) == 1 and len(value) > n_rows:
            value = np.reshape(np.asarray(value), (-1, n_rows)).T  # class after class
        if _length(value) == n_rows:
            taken[name] = take_rows(value, rows)
    return taken


def take_rows(values: Any, rows: Array) -> Any:
    """Some rows of an array, a sparse matrix, a frame or a list, in the same form."""
    if hasattr(values, "iloc"):
        return values.iloc[rows]
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    return (values.tocsr() if sparse.issparse(values) else values)[rows]


def indicators(labels: Array, classes: tuple[Array, ...]) -> Array:
    """One column for each class of each output."""
    parts = [
        column[:, None] == known
        for column, known in zip(labels.T, classes, strict=True)
    ]
    for column, part in zip(labels.T, parts, strict=True):
        if unknown := column[~part.any(axis=1)][:1].tolist():
            raise ValueError(
                f"y holds labels that the classifier was not fitted on, such as {unknown[0]!r}."
            )
    return np.hstack(parts).astype(float)
