"""Score models that the user has fitted, by the routine that scores a search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from .._evaluation import Evaluation, Outcome, RefitHistory, Request
from .._evaluation.full_fits import outcome_of
from .._evaluation.outcome import merge
from .._evaluation.plan import Costs
from .._evaluation.refits import Refitted
from .._fit.data import Data
from .._fit.describe import is_predictor
from .._fit.fitting import with_weights_as_params
from .._fit.provenance import (
    fitted_copy,
    had_other_target,
    holds_these_rows,
    other_training_data,
    own_log_likelihood,
)
from .._fit.registry import class_name
from .._fit.resampling import CVScheme, Resampling
from .._fit.summary import FitSummary
from .._linalg.left_out import Split
from ..exceptions import NotComparableError, UnsupportedEstimatorError
from ..families import COUNTS
from .holdouts import completed
from .inputs import check_data
from .scoring import Scoring


def unwrapped(model: Any) -> Any:
    """A search stands for its winner, and a frozen estimator for the one inside."""
    if isinstance(model, FrozenEstimator):
        return unwrapped(model.estimator)
    if class_name(model) == "sklearn_ic.ARIMA":
        raise UnsupportedEstimatorError(
            "An ARIMA model keeps no series, so it cannot be scored or compared here. For "
            "the criteria of given models, fit ICArimaSearch(orders=...)."
        )
    return (
        unwrapped(model.best_estimator_) if hasattr(model, "best_estimator_") else model
    )


def names_of(models: Sequence[Any], names: Sequence[str]) -> list[str]:
    """What messages call each model."""
    return [*map(repr, names)] or [type(model).__name__ for model in models]


def with_labels_as_counts(fits: FitSummary) -> FitSummary:
    """The probability of a label is that of the count which codes it."""
    if COUNTS not in fits.kind:
        return fits
    return replace(fits, kind=np.where(fits.is_classifier, COUNTS, fits.kind))


def check_density_columns(of_densities: Sequence[Data]) -> None:
    if len({frozenset(getattr(data.X, "columns", ())) for data in of_densities}) > 1:
        raise NotComparableError("The models are densities of different columns of X.")


class FittedModels:
    """Fitted models, each with its own columns of the same rows."""

    def __init__(
        self,
        models: Sequence[Any],
        data: Sequence[Data],
        scoring: Scoring,
        request: Request | None = None,
        names: Sequence[str] = (),
    ) -> None:
        self.models = list(map(unwrapped, models))
        self.names = names_of(self.models, names)
        self.data, self.scoring, self.costs = data, scoring, Costs.of(len(models))
        resampling = Resampling(
            CVScheme(seed=data[0].settings.seed), models[0], data[0]
        )
        request = request or scoring.request(resampling, {}, False, raise_errors=True)
        self.request = request.on(self.models[0], data[0])
        for model, given in zip(self.models, data, strict=True):
            check_is_fitted(model)
            check_data(model, given)
            # Linear rules multiply by coef_ themselves, past the estimator's own check.
            if hasattr(model, "coef_") and hasattr(model, "n_features_in_"):
                validate_data(model, given.X, reset=False, skip_check_array=True)

    def outcome(self, n_refits: int = 0) -> Outcome:
        """With `n_refits`, at least that many refits take the place of any closed form."""
        outcome = merge([self._outcome_of(index) for index in range(len(self.models))])
        # A precision multiplies a label's log probability, but is a count's exposure.
        if (
            self.data[0].sample_weight is None
            or "precision" not in outcome.fits.weight_type
        ):
            outcome.fits = with_labels_as_counts(outcome.fits)
        history = RefitHistory(self, outcome.fits, self.request.resampling)
        if n_refits:
            outcome.fits.holdout_method[:] = "refit"
            history.refit(outcome.indices.tolist(), n_refits)
        return completed(outcome, history, self.scoring, self.request)

    def _outcome_of(self, index: int) -> Outcome:
        """The likelihood is the model's own. Its df may be that of a copy fitted here.

        A model that was fitted on other rows has no held-out gap on these, and one
        that stores its rows cannot be matched with them in another order.
        """
        model, data, request = self.models[index], self.data[index], self.request
        holds_rows, needs = holds_these_rows(model, data), request.needs
        own = None if holds_rows is False else outcome_of(index, model, data, request)
        if own is None or (
            own.fits.holdout_method == "refit"
            and (own.fits.awaits_df or needs.holdout or needs.each_fit)
        ):
            self._check_target(index)
        if own and (
            holds_rows
            or own.fits.df_method != "estimated"
            or data.settings.df != "auto"
        ):
            return own
        copy = fitted_copy(model, data)
        outcome = outcome_of(index, model, data, request, stand_in=copy)
        of_copy = outcome.fits.log_likelihood
        if own and own.fits.log_likelihood >= of_copy:
            return own  # it has the wider gap, as after more training than its copy's
        value = (
            own.fits.log_likelihood
            if own
            else own_log_likelihood(model, copy, of_copy, data)
        )
        return replace(outcome, fits=replace(outcome.fits, log_likelihood=value))

    def _check_target(self, index: int) -> None:
        """Held-out rows judge copies of a model, which must therefore resemble it."""
        if had_other_target(self.models[index], self.data[index]):
            raise self._refusal(
                index,
                "it predicts y far worse than its copies do, so it had other rows, another "
                "target (use TransformedTargetRegressor) or an offset (give fit_params)",
            )

    def _refusal(self, index: int, sign: str) -> NotComparableError:
        return NotComparableError(
            f"{self.names[index]} was not fitted on these data: {sign}."
        )

    def check_rows(self) -> None:
        """Refuse a model that shows other training data, though its df does not need them."""
        for index, (model, data) in enumerate(zip(self.models, self.data, strict=True)):
            if sign := other_training_data(model, data):
                raise self._refusal(index, sign)
        pairs = zip(self.models, self.data, strict=True)
        check_density_columns([d for model, d in pairs if not is_predictor(model, d)])

    def refit(self, jobs: Sequence[tuple[Split, Sequence[int]]]) -> list[Refitted]:
        results: list[Refitted] = [{} for _ in jobs]
        for index, (model, data) in enumerate(zip(self.models, self.data, strict=True)):
            numbers = [number for number, (_, due) in enumerate(jobs) if index in due]
            alone = Evaluation(
                model, [{}], with_weights_as_params(model, data), self.request
            )
            done = alone.refit([(jobs[number][0], [0]) for number in numbers])
            for number, refitted in zip(numbers, done, strict=True):
                results[number][index] = refitted[0]
        return results
