"""Score fitted models of which some state their own likelihood, and have no refits."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from .._evaluation import Outcome
from .._evaluation.outcome import merge
from .._fit.data import Data
from .._fit.registry import entry_of
from .._fit.report import Report
from .._fit.resampling import CVScheme, Resampling
from .._fit.sample import Sample, difference, index_of
from .._fit.stated import StatedFit, holds_its_data, stated_fit, states_own_fit
from .._fit.summary import FitSummary, take
from .._linalg import Array
from ..criteria import AICc, Criterion
from ..exceptions import NotComparableError, UnsupportedEstimatorError
from ..families import COUNTS
from .comparable import Basis, check_same_basis
from .entries import entry_name
from .fitted import (
    FittedModels,
    check_density_columns,
    names_of,
    unwrapped,
    with_labels_as_counts,
)
from .inputs import is_missing
from .scoring import Scoring


def lacks_refits(models: Sequence[Any], data: Data) -> bool:
    """Whether these models go to `StatedModels`, and not to `FittedModels`."""
    return data.X is None or any(states_own_fit(unwrapped(m), data) for m in models)


class StatedModels:
    """Fitted models that are judged on all their rows, so that "auto" means AICc."""

    def __init__(
        self,
        models: Sequence[Any],
        data: Sequence[Data],
        scoring: Scoring,
        names: Sequence[str] = (),
        asks_for_splits: bool = False,
    ) -> None:
        self.models, self.data = list(map(unwrapped, models)), data
        self.names, self.given_names = names_of(self.models, names), names
        self.scoring = scoring.with_default(AICc(), True)
        is_stated = list(map(states_own_fit, self.models, data, strict=True))
        self.estimators = [i for i, states in enumerate(is_stated) if not states]
        if data[0].X is None and self.estimators:
            raise ValueError(
                f"{self.names[self.estimators[0]]} does not hold its data. Pass the X "
                "and y that it was fitted on, or state its likelihood with @register."
            )
        self._check_scoring(self.names[is_stated.index(True)], asks_for_splits)
        no_splits = Resampling(CVScheme(), None, data[0])
        self.request = self.scoring.request(no_splits, {}, False, True)
        self.only_results = all(map(holds_its_data, self.models, data, strict=True))
        if self.only_results and (
            data[0].stated_weights is not None or data[0].settings.weight_type != "auto"
        ):
            raise ValueError(
                "A statsmodels result holds its own weights, so sample_weight and "
                "weight_type cannot apply. Leave them out."
            )

    def _check_scoring(self, name: str, asks_for_splits: bool) -> None:
        refused = ["cv, groups or return_train_score"] * asks_for_splits + [
            f"scoring={entry_name(entry)!r}"
            for entry in self.scoring.entries.values()
            if not isinstance(entry, Criterion) or entry.uses_holdout
        ]
        if refused:
            raise UnsupportedEstimatorError(
                f"{name} states its own likelihood. It cannot be refitted or predict "
                f"held-out rows, so it cannot be judged with {refused[0]}. Use 'aic', "
                "'aicc', 'bic', 'hqic', 'vote', 'qaic' or 'qaicc'."
            )

    def outcome(self) -> Outcome:
        stated, parts = {}, []
        for index in sorted(set(range(len(self.models))).difference(self.estimators)):
            try:
                stated[index] = stated_fit(self.models[index], self.data[index])
                parts.append(Outcome(np.array([index]), self._summary(stated[index])))
            except UnsupportedEstimatorError as error:
                message = f"{self.names[index]} cannot be scored. {error}"
                raise UnsupportedEstimatorError(message) from error.__cause__
        if self.estimators:
            parts.append(
                replace(self._of_estimators(), indices=np.array(self.estimators))
            )
        outcome = merge(parts)
        outcome.fits = fits = with_labels_as_counts(outcome.fits)
        check_same_basis(
            [self._basis(i, take(fits, i), stated.get(i)) for i in outcome.indices]
        )
        check_density_columns(list(compress(self.data, fits.n_free == 0)))
        if self.only_results:
            for index, one in stated.items():
                self._check_given_rows(index, one.sample)
        elif self.estimators:  # the table's note is on how sample_weight was read
            fits.weight_type[:] = fits.weight_type[self.estimators[0]]
        return outcome

    def _summary(self, stated: StatedFit) -> FitSummary:
        fit = Report(stated.described, None).summary(self.request.needs)
        if not np.isfinite(fit.log_likelihood):
            raise UnsupportedEstimatorError(
                f"Its log-likelihood is {fit.log_likelihood}, so the fit has failed."
            )
        for criterion in self.scoring.criteria():
            lacks = any(np.isnan(fit.statistic(need)) for need in criterion.needs)
            if criterion.is_relative and lacks:
                raise UnsupportedEstimatorError(
                    f"The criterion {criterion.name!r} is not defined for its family, "
                    f"{fit.family}."
                )
        return fit

    def _of_estimators(self) -> Outcome:
        models = [self.models[index] for index in self.estimators]
        data = [self.data[index] for index in self.estimators]
        names = [self.given_names[index] for index in self.estimators]
        fitted = FittedModels(models, data, self.scoring, names=names)
        fitted.check_rows()
        return fitted.outcome()

    def _basis(self, index: int, fit: FitSummary, stated: StatedFit | None) -> Basis:
        basis = Basis(self.names[index], fit.kind, fit.n_obs, None)
        if stated and stated.sample:
            return basis._replace(
                sample=stated.sample.observed(),
                differences=stated.differences,
                fixed_effects=stated.fixed_effects,
            )
        data = self.data[index]
        if data.y is None or not fit.n_free:
            return basis
        sample = _given_sample(data, bool(fit.is_classifier))
        weights, model = data.changed(X=data.y).weights, self.models[index]
        if trials_of := entry_of(model).trials:
            trials = trials_of(model, data.X)
            sample = replace(sample, divisor=trials, has_trials=trials is not None)
        if fit.weight_type == "frequency" or fit.is_classifier:
            return basis._replace(sample=replace(sample, counts=weights).observed())
        y = (sample.y.T * weights).T if fit.kind == COUNTS else sample.y  # exposures
        sample = replace(sample, y=y, counts=(weights > 0) * 1.0)
        return basis._replace(sample=sample.observed())

    def _check_given_rows(self, index: int, sample: Sample | None) -> None:
        """X and y are not needed here, but a result must not contradict them."""
        data, cause = self.data[index], ""
        assert sample is not None
        own = replace(sample, counts=np.ones(len(sample.y))).observed()
        n_rows = len(sample.y if data.y is None else data.y)
        if data.X is not None and data.n_rows != n_rows:
            cause = f"y has {n_rows} rows, and X has {data.n_rows}"
        elif data.y is not None:
            given = _given_sample(data, False).observed()
            if own.has_trials and given.y.shape[1:] == (2,):
                trials = given.y.sum(axis=1)
                given = replace(given, y=given.y[:, 0], divisor=trials, has_trials=True)
            cause = difference(own, given) and difference(own.as_rates(), given)
        if cause:
            raise NotComparableError(
                f"{self.names[index]} does not match the X and y given: {cause}."
            )


def _given_sample(data: Data, is_labels: bool) -> Sample:
    y = data.changed(X=data.y).labels
    y = y[:, 0] if y.shape[1] == 1 else y
    if y.dtype.kind not in "biuf":
        codes = np.unique(y.astype(str), return_inverse=True)[1].reshape(y.shape)
        y, is_labels = np.where(is_missing(y), np.nan, codes), True
    index, columns = index_of(data.y, data.X), _numeric_columns(data.X)
    return Sample(y.astype(float), np.ones(len(y)), index, columns, is_labels=is_labels)


def _numeric_columns(X: Any) -> Array | None:
    if hasattr(X, "select_dtypes"):
        return X.select_dtypes(["number", "bool"]).to_numpy(float, na_value=np.nan)
    table = np.asarray(X)
    return (
        table.astype(float) if table.ndim == 2 and table.dtype.kind in "biuf" else None
    )
