"""Apply a scorer to held-out rows."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import signature
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier, is_regressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer

from .._fit.data import take_params, take_rows
from .._fit.fitting import guarded
from .._fit.resampling import MAX_CLUSTERS, N_FOLDS, Resampling
from .._likelihood.calibration import softmax
from .._likelihood.target import Target
from .._linalg import Array
from .estimate import Estimate, Score
from .influence import Formula, Sample, formulas
from .responses import Responses

#: What ``make_scorer`` returns. It sees only a model's predictions, and y.
PredictionScorer = type(get_scorer("r2"))


def call_scorer(
    name: str, scorer: Callable[..., Any], model: Any, X: Any, y: Any, **params: Any
) -> dict[str, float]:
    """A scorer's value under `name`, or its dict of values."""
    target = () if y is None and _y_is_optional(scorer) else (y,)
    value = scorer(model, X, *target, **params)
    values = value if isinstance(value, Mapping) else {name: value}
    for number in values.values():
        if not isinstance(np.asarray(number).squeeze()[()], Real | np.bool_):
            raise ValueError(f"scoring must return a number; got {number!r}.")
    return {key: float(np.squeeze(number)) for key, number in values.items()}


def _y_is_optional(scorer: Any) -> bool:
    try:
        signature(scorer).bind(None, None)
    except TypeError:
        return False
    return True


class Traits(NamedTuple):
    """What a scorer is seen to do with random predictions."""

    #: Whether it can be given means or probabilities in place of a fitted model.
    takes_predictions: bool = False
    #: Whether it reads the scale of a classifier's scores, which probabilities lack.
    reads_scale: bool = False
    #: Whether it reads only the order of the probabilities, as AUC does.
    is_ordinal: bool = False
    #: The formula that gives its value times `sign`, if one does.
    formula: Formula | None = None
    sign: float = 1.0


@dataclass(frozen=True, eq=False)
class Metric:
    """A scorer, with its arguments for all n rows. Every mean is the scorer's own value."""

    name: str
    scorer: Callable[..., Any]
    params: Mapping[str, Any]
    resampling: Resampling
    #: Whether an error of the scorer ends the search.
    raise_errors: bool = False

    @property
    def needs_model(self) -> bool:
        return not isinstance(self.scorer, PredictionScorer)

    def needs_real_fit(self, model: Any) -> bool:
        """Whether this model's means or probabilities are not enough to score it."""
        traits = self.traits
        has_scores = hasattr(model, "decision_function")
        return not traits.takes_predictions or (traits.reads_scale and has_scores)

    def of_model(self, model: Any, X: Any, rows: Array) -> dict[str, Score]:
        """Call the scorer with a fitted model, and X of these rows."""
        values = self._call(model, guarded(model, X), rows)
        return {name: Score(value) for name, value in values.items()}

    def of_responses(
        self, responses: Responses, positions: Array, rows: Array
    ) -> Score:
        """Score the answers at some positions, which are those for `rows`."""
        value, error = self._value(responses, positions, rows)
        if np.isnan(value):
            is_undefined = self.traits.takes_predictions and np.isnan(
                self._value(self._random(rows)(), np.arange(len(rows)), rows)[0]
            )
            if error and self.raise_errors:
                raise error
            return Score(value, is_undefined=is_undefined, error=error)
        return replace(self._by_formula(responses, positions, rows), value=value)

    def of_closed_form(self, responses: Responses) -> Estimate | None:
        """The estimate from predictions of ``resampling.closed_rows``; None if it fails.

        Given splits are scored one by one. Otherwise all the rows are scored together.
        """
        resampling, rows = self.resampling, self.resampling.closed_rows
        value, _ = self._value(responses, np.arange(len(rows)), rows)
        if np.isnan(value):
            return None
        whole = self._by_formula(responses, np.arange(len(rows)), rows)
        # A formula that has the scorer's value on all the rows is quicker on each part.
        is_quick = np.isclose(whole.value, value, rtol=1e-12, atol=0)
        if resampling.scheme.shows_splits:
            parts = resampling.closed_parts
        else:
            parts = [np.arange(start, len(rows), N_FOLDS) for start in range(N_FOLDS)]
        scores = []
        for part in parts:
            is_regular = is_quick and self._is_regular(rows[part])
            score = self._by_formula if is_regular else self.of_responses
            scores.append(score(responses, part, rows[part]))
        by_split = Estimate.of_splits(scores, max(sum(map(len, parts)) / len(rows), 1))
        if resampling.scheme.unit == "splits":
            return None if np.isnan(by_split.mean) else by_split
        pooled = by_split if whole.terms is None else Estimate.of_splits([whole])
        return replace(
            pooled, mean=value, on_splits=by_split.on_splits, n_undefined=0, error=None
        )

    def _is_regular(self, rows: Array) -> bool:
        """Whether every class is among the rows, or y varies, so that no ratio is 0 / 0."""
        y = self.resampling.target.y[rows[self._weights[rows] > 0]]
        return len(y) > 1 and bool(np.all(np.any(y != y[0], axis=0)))

    def _call(self, model: Any, X: Any, rows: Array) -> dict[str, float]:
        data = self.resampling.data
        y = None if data.y is None else take_rows(data.y, rows)
        params = take_params(self.params, rows, data.n_rows)
        return call_scorer(self.name, self.scorer, model, X, y, **params)

    def _value(
        self, responses: Responses, positions: Array, rows: Array
    ) -> tuple[float, Exception | None]:
        if len(rows) == 0:
            return np.nan, None
        try:
            with config_context(skip_parameter_validation=True):
                return self._call(responses, positions, rows)[self.name], None
        except Exception as error:  # as in GridSearchCV, the candidate is reported
            if str(error).startswith("Responses has none"):
                name = type(responses.model).__name__
                error = AttributeError(str(error).replace("Responses", name, 1))
            return np.nan, error.with_traceback(None)

    @cached_property
    def _weights(self) -> Array:
        weights = self.params.get("sample_weight")
        return np.ones(self.resampling.data.n_rows) * np.asarray(
            1 if weights is None else weights, dtype=float
        )

    def _linearised(
        self, formula: Formula, responses: Responses, positions: Array, rows: Array
    ) -> tuple[float, Array]:
        y = self.resampling.target.y[rows].reshape(len(rows), -1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return formula(Sample(y, self._weights[rows], responses, positions))

    def _by_formula(self, responses: Responses, positions: Array, rows: Array) -> Score:
        formula, sign = self.traits.formula, self.traits.sign
        if formula is None:
            return Score(np.nan)
        value, terms = self._linearised(formula, responses, positions, rows)
        clusters, weights = self.resampling.clusters[rows], self._weights[rows]
        return Score(
            sign * value,
            np.bincount(clusters, weights, MAX_CLUSTERS) / weights.sum(),
            np.nan_to_num(np.bincount(clusters, terms, MAX_CLUSTERS) * sign),
        )

    def _random(self, rows: Array) -> Callable[..., Responses]:
        """Random predictions of some skill, and a function that can change them."""
        target, rng = self.resampling.target, np.random.default_rng(0)
        y = target.y[rows]
        if not target.classes:
            means = y + rng.uniform(0.1, 0.9, y.shape) * (rng.permutation(y) - y)
            means *= rng.uniform(0.9, 1.1, y.shape)
            return lambda: Responses.of_predictions(LinearRegression(), means, target)
        p = softmax(
            y + rng.normal(size=y.shape) + np.linspace(0, 1, y.shape[1]), target
        )
        return lambda change=np.asarray: Responses.of_predictions(
            LogisticRegression(), change(p), target
        )

    @cached_property
    def traits(self) -> Traits:
        """Recognise the scorer by its values, whatever its name."""
        estimator = self.resampling.estimator
        if self.needs_model or not (
            is_classifier(estimator) or is_regressor(estimator)
        ):
            return Traits()
        target = self.resampling.target
        if len(target.classes) > 1:
            return Traits()
        rows = _trial_rows(target)
        positions, random = np.arange(len(rows)), self._random(rows)

        def value_of(responses: Responses) -> float:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return self._value(responses, positions, rows)[0]

        responses = random()
        value = value_of(responses)

        def is_same(other: float) -> bool:
            return bool(np.isclose(other, value, rtol=1e-10, atol=0))

        if not np.isfinite(value):
            return Traits()
        traits = Traits(takes_predictions=True)
        if target.classes:
            traits = traits._replace(
                reads_scale=not is_same(value_of(_rescaled(responses))),
                is_ordinal=is_same(
                    value_of(random(lambda p: (p + 1 / p.shape[1]) / 2))
                ),
            )
        for formula in formulas(target):
            known, _ = self._linearised(formula, responses, positions, rows)
            if value != 0 and (is_same(known) or is_same(-known)):
                return traits._replace(formula=formula, sign=np.sign(value * known))
        return traits


def _trial_rows(target: Target) -> Array:
    """Some hundreds of rows, with every class often, and unequally so."""
    rng, used = np.random.default_rng(0), target.counts > 0
    if not target.classes:
        return rng.choice(np.flatnonzero(used), 200)
    members = (np.flatnonzero(used & (column > 0)) for column in target.y.T)
    size = max(150 // target.y.shape[1], 5)
    return np.concatenate(
        [
            rng.choice(rows, size * (1 + number % 2))
            for number, rows in enumerate(members)
            if len(rows)
        ]
    )


def _rescaled(responses: Responses) -> Responses:
    """The same answers, with class scores on another scale and origin."""

    def respond(method: str) -> Array:
        values = responses.respond(method)
        if method != "decision_function":
            return values
        return 2 * values - (
            values.mean(axis=1, keepdims=True) if values.ndim > 1 else 0
        )

    return Responses(responses.model, respond, responses.classes_)
