"""Score the submodels of a formula: on one design, or formula by formula."""

from dataclasses import replace
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from .._evaluation import Evaluation, Outcome
from .._evaluation.full_fits import outcome_without_fit
from .._evaluation.outcome import merge
from .._fit.data import Data
from .._fit.describe import complete
from .._fit.fitting import configured
from .._fit.report import Needs, Report
from .._formula.choices import likelihood_of
from .._formula.design import Coding, Rows, learn_coding
from .._formula.fitted import bases_of
from .._formula.likelihood import Likelihood, Optimum
from .._formula.submodels import Submodels
from .._linalg import Array
from .._linalg.design import Design
from .._selection.exploration import Task
from ..families import Gaussian
from ..formula import FormulaRegressor
from .scorers import PlainScorer
from .shared_scorers import LeastSquaresScorer


class FormulaScorer(PlainScorer):
    """Fits the estimator with each submodel's formula, to the user's own table."""

    affordable = 1024

    def __init__(self, submodels: Submodels, parameter: str, *arguments: Any) -> None:
        """`parameter` is the formula's name in the estimator."""
        self.submodels, self.parameter = submodels, parameter
        super().__init__(*arguments)

    @property
    def n_columns(self) -> int:
        return sum(map(len, self.terms))

    def subset(self, mask: Array) -> Data:
        return self.data

    def changes(self, mask: Array) -> dict[str, Any]:
        return {self.parameter: self.submodels.formula(mask)}

    def unfitted(self, mask: Array) -> Any:
        return configured(self.estimator, self.changes(mask))

    def evaluation(self, masks: Array, needs: Needs) -> Evaluation:
        candidates = list(map(self.changes, masks))
        request = replace(self.task.request, needs=needs)
        return Evaluation(
            self.estimator, candidates, self.data, request, self.task.workers
        )

    def _as_fitted_alone(self, model: Any) -> Any:
        return model


class _OnOneDesign(FormulaScorer):
    """Takes each submodel's columns from the whole formula's, which `likelihood` has."""

    def __init__(self, coding: Coding, likelihood: Likelihood, *arguments: Any) -> None:
        self.coding, self.likelihood = coding, likelihood
        super().__init__(*arguments)

    def coded_rows(self, mask: Array) -> Rows:
        rows = self.likelihood.rows
        return rows._replace(design=rows.design[:, self.columns(mask)])

    def fit_member(self, mask: Array) -> Any:
        coding, data = (
            self.submodels.cut(self.coding, mask, self.columns(mask)),
            self.data,
        )
        return self.unfitted(mask)._fit_coded(
            coding, self.coded_rows(mask), data.X, data.y, data.sample_weight
        )


class FormulaLeastSquaresScorer(_OnOneDesign, LeastSquaresScorer):
    affordable = LeastSquaresScorer.affordable
    fit = PlainScorer.fit

    def _regression(self) -> tuple[Design, Array]:
        rows, target = self.likelihood.rows, self.target
        design = Design(rows.design, target.weights, self.submodels.has_intercept)
        return design, target.y - rows.offset


class SharedDesignScorer(_OnOneDesign):
    """Maximises each submodel's likelihood on its columns, from the previous one's fit."""

    affordable, batch = 4096, 256

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.bases = bases_of(self.likelihood, self.submodels.has_intercept)
        self.request = replace(self.task.request, needs=self.needs)

    @cached_property
    def _weakest_first(self) -> Array:
        """The terms, by the size of their columns' correlations with y."""
        target = self.likelihood.target
        y = target.y / target.n_trials
        sizes = (
            self.bases.design.transposed_times(target.weights * y) * self.bases.scales
        )
        return np.argsort([np.linalg.norm(sizes[term]) for term in self.terms])

    def score(self, masks: Array, centre: Array | None = None) -> Outcome:
        likelihood, model, outcomes = self.likelihood, self.estimator, []
        optimum: Optimum | None = None
        # In this order, a fit mostly differs from the one before it in weak terms alone.
        for index in np.lexsort(masks.T[self._weakest_first]).tolist():
            mask = masks[index]
            start, A = perf_counter(), self.bases.of(self.columns(mask)).columns
            try:
                optimum = likelihood.maximise_near(A, optimum)
            except ValueError:  # a real fit reports this candidate's failure
                outcomes.append(
                    super().score(mask[None]).renumbered(np.array([0]), index)
                )
                continue
            described = complete(likelihood.describe(A, optimum), model, self.data)
            one = outcome_without_fit(
                np.array([index]), Report(described, model), self.request
            )
            one.fit_time, one.is_shared = (
                perf_counter() - start,
                likelihood.has_shortcut,
            )
            outcomes.append(one)
            self.task.progress(one)
        return merge(outcomes)


def formula_scorer(
    estimator: Any, submodels: Submodels, parameter: str, task: Task
) -> PlainScorer:
    """The quickest scorer that suits the estimator and the criteria."""
    data = task.data
    if not isinstance(estimator, FormulaRegressor):  # a wrapper may change X or y
        one_each = list(np.arange(len(submodels.names))[:, None])
        return FormulaScorer(submodels, parameter, estimator, data, one_each, task)
    coding, rows = learn_coding(estimator, data.X)
    likelihood = likelihood_of(estimator, rows, data.target(estimator))
    arguments = submodels, parameter, estimator, data, submodels.positions(coding), task
    plain = FormulaScorer(*arguments)
    if not (plain.can_share_work and submodels.keep_their_columns(coding)):
        return plain
    is_least_squares = (likelihood.family, likelihood.link) == (Gaussian(), "identity")
    if is_least_squares and rows.groups is None and not plain.needs_rows:
        return FormulaLeastSquaresScorer(coding, likelihood, *arguments)
    if not likelihood.has_shortcut and effective_n_jobs(task.workers.n_jobs) > 1:
        return plain  # the fits cost more than their designs, and can run side by side
    return SharedDesignScorer(coding, likelihood, *arguments)
