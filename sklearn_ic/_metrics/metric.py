"""Apply a scorer to held-out rows."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import config_context, metrics

from .._fit.data import take_params, take_rows
from .._fit.fitting import guarded
from .._fit.resampling import MAX_CLUSTERS, N_FOLDS, Resampling
from .._linalg import Array
from .estimate import Estimate, Score
from .influence import Sample
from .responses import Responses
from .scorers import PredictionScorer, call_scorer, function_name
from .traits import Traits, random_responses, recognised


@dataclass(frozen=True, eq=False)
class Metric:
    """A scorer, with its arguments for all n rows."""

    name: str
    scorer: Callable[..., Any]
    params: Mapping[str, Any]
    resampling: Resampling
    #: Whether an error of the scorer ends the search.
    raise_errors: bool = False

    @property
    def needs_model(self) -> bool:
        return not isinstance(self.scorer, PredictionScorer)

    @cached_property
    def traits(self) -> Traits:
        if self.needs_model or not self.resampling.has_target:
            return Traits()
        if len(self.resampling.target.classes) > 1:
            return Traits()
        return recognised(self._trial_value, self.resampling.target, self._weights)

    def needs_real_fit(self, model: Any) -> bool:
        """Whether this model's means or probabilities are not enough to score it."""
        traits = self.traits
        has_scores = traits.reads_scale and hasattr(model, "decision_function")
        return has_scores or not traits.takes_predictions

    def of_model(self, model: Any, X: Any, rows: Array) -> dict[str, Score]:
        """Call the scorer with a fitted model, and X of these rows."""
        values = self._call(model, guarded(model, X), rows)
        return {name: Score(value) for name, value in values.items()}

    def of_responses(
        self, responses: Responses, positions: Array, rows: Array
    ) -> Score:
        """Score the answers at some positions, which are those for `rows`."""
        score = self._by_formula(responses, positions, rows)
        if np.isfinite(score.value) and self._is_standard and self._is_regular(rows):
            return score  # the scorer would spend far longer on checking its input
        value, error = self._value(responses, positions, rows)
        if not np.isnan(value):
            return replace(score, value=value)
        is_undefined = self.traits.takes_predictions and np.isnan(
            self._trial_value(random_responses(self.resampling.target, rows), rows)
        )
        if error and self.raise_errors and not is_undefined:
            raise error
        return Score(value, is_undefined=bool(is_undefined), error=error)

    def of_closed_form(self, responses: Responses) -> Estimate | None:
        """The estimate from predictions of ``resampling.closed_rows``; None if it fails.

        Given splits are scored one by one. Otherwise all the rows are scored together.
        """
        resampling, rows = self.resampling, self.resampling.closed_rows
        if resampling.scheme.shows_splits:
            parts = resampling.closed_parts
        else:
            parts = [np.arange(start, len(rows), N_FOLDS) for start in range(N_FOLDS)]
        by_split = Estimate.of_splits(
            [
                self.of_responses(responses, part, rows[part])
                for part in parts
                if len(part)
            ],
            overlap=max(sum(map(len, parts)) / len(rows), 1),
        )
        if resampling.scheme.unit == "splits":
            return None if np.isnan(by_split.mean) else by_split
        whole = self.of_responses(responses, np.arange(len(rows)), rows)
        if np.isnan(whole.value):
            return None
        pooled = by_split if whole.terms is None else Estimate.of_splits([whole])
        return replace(
            pooled,
            mean=whole.value,
            on_splits=by_split.on_splits,
            n_undefined=0,
            error=None,
        )

    @cached_property
    def _is_standard(self) -> bool:
        """Whether the formula is sure to be the scorer's: a user's may only resemble it."""
        is_known = hasattr(metrics, function_name(self.scorer) or "")
        has_options = self.params.keys() - {"sample_weight"}
        return is_known and not has_options and "zero_division" not in repr(self.scorer)

    def _is_regular(self, rows: Array) -> bool:
        """Whether every class is among the rows, or y varies, so that no ratio is 0 / 0."""
        y = self.resampling.target.y.take(rows[self._weights[rows] > 0], axis=0)
        return len(y) > 1 and bool(np.all(np.ones(len(y)) @ (y != y[0])))

    @cached_property
    def _weights(self) -> Array:
        weights = self.params.get("sample_weight")
        ones = np.ones(self.resampling.data.n_rows)
        return ones if weights is None else ones * np.asarray(weights, dtype=float)

    def _by_formula(self, responses: Responses, positions: Array, rows: Array) -> Score:
        formula, sign, weights = (
            self.traits.formula,
            self.traits.sign,
            self._weights[rows],
        )
        if formula is None:
            return Score(np.nan)
        y = self.resampling.target.y[rows].reshape(len(rows), -1)
        clusters = self.resampling.clusters[rows]
        # The scorer itself reports a method that is missing, or answers of a wrong shape.
        with suppress(AttributeError, ValueError), np.errstate(all="ignore"):
            value, terms = formula(Sample(y, weights, responses, positions))
            shares = np.bincount(clusters, weights, MAX_CLUSTERS) / weights.sum()
            terms = np.bincount(clusters, terms, MAX_CLUSTERS)
            return Score(
                sign * value, shares, np.where(np.isfinite(terms), sign * terms, 0)
            )
        return Score(np.nan)

    def _call(self, model: Any, X: Any, rows: Array) -> dict[str, float]:
        data = self.resampling.data
        if data.y is None and not self.needs_model:
            raise ValueError(
                f"{self.scorer} compares predictions with y, but y is None."
            )
        y = None if data.y is None else take_rows(data.y, rows)
        params = take_params(self.params, rows, data.n_rows)
        return call_scorer(self.name, self.scorer, model, X, y, **params)

    def _value(
        self, responses: Responses, positions: Array, rows: Array
    ) -> tuple[float, Exception | None]:
        try:
            with config_context(skip_parameter_validation=True):
                return self._call(responses, positions, rows)[self.name], None
        except Exception as error:  # as in GridSearchCV, the candidate is reported
            if str(error).startswith("Responses has none"):
                name = type(responses.model).__name__
                error = AttributeError(str(error).replace("Responses", name, 1))
            return np.nan, error.with_traceback(None)

    def _trial_value(self, responses: Responses, rows: Array) -> float:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return self._value(responses, np.arange(len(rows)), rows)[0]
