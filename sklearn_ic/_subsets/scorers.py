"""Score subsets of terms: by one factorisation, by warm starts, or fit by fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from .._compat import cuts_rank_early
from .._evaluation import Evaluation, Outcome
from .._evaluation.full_fit_metrics import can_replay_full_fit
from .._evaluation.full_fits import outcome_without_fit
from .._evaluation.outcome import merge
from .._evaluation.plan import Costs
from .._evaluation.refits import Refitted
from .._fit.columns import select
from .._fit.data import Data
from .._fit.describe import complete
from .._fit.fitting import check_parameters, fit, with_weights_as_params
from .._fit.glm import GLM, Coefficients, as_glm
from .._fit.newton import fit_glm
from .._fit.registry import class_name, declare, entry_of
from .._fit.report import Needs, Report, basic_summary
from .._fit.summary import FitSummary
from .._formula.design import Rows
from .._linalg import Array
from .._linalg.design import Design
from .._linalg.least_squares import SubsetFits, columns_of
from .._linalg.left_out import Split
from .._selection.base import MAX_CANDIDATES
from .._selection.exploration import Task
from ..families import Gaussian
from ..rules._linear_model import describe_glm
from ..rules._logistic import describe_logistic
from .restriction import NO_ORIGIN, Subtable, restricted, without_columns

#: With a metric or dependent rows, a subset costs several fits or scorings.
_AFFORDABLE_ON_SPLITS = 64
#: The statistics that least squares has from its residual sum of squares, or lacks.
_FROM_SQUARES = {"deviance", "pearson", "overdispersion_gain"}
#: Multiplications for some seconds of least squares.
_AFFORDABLE_COST = 5e10


def take_columns(X: Any, columns: Array) -> Any:
    """Estimators need a column, so the empty subset gets one of zeros."""
    return select(X, columns) if len(columns) else np.zeros((len(X), 1))


class ColumnChooser(BaseEstimator):
    """The first step of a subset's pipeline."""

    def __init__(self, columns: Any = ()) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> ColumnChooser:
        return self

    def transform(self, X: Any) -> Any:
        return take_columns(X, self.columns)


declare("sklearn_ic.ColumnChooser", sees_y=False, is_rowwise=True)


class PlainScorer:
    """Fits the estimator to each subset. The others must give its results."""

    #: The most subsets that are worth trying one and all.
    affordable = 512
    #: The most that may be asked for, and how many to score between progress reports.
    most, batch = 2**17, 2**17

    def __init__(
        self, estimator: Any, data: Data, terms: Sequence[Array], task: Task
    ) -> None:
        self.estimator, self.data, self.terms, self.task = estimator, data, terms, task
        self.is_pipeline = (
            class_name(estimator) == "Pipeline" and estimator.transform_input is None
        )
        # The held-out predictions that an average keeps are computed again for it.
        is_asked = any(criterion.uses_holdout for criterion in task.scoring.criteria())
        self.needs = task.request.needs._replace(
            holdout=is_asked, holdout_predictions=False
        )
        if self.needs.each_fit or self.needs.dependent:
            self.affordable = _AFFORDABLE_ON_SPLITS

    @property
    def n_columns(self) -> int:
        """Those of all the terms together."""
        return self.data.X.shape[1]

    @property
    def can_share_work(self) -> bool:
        """Whether a way that fits no estimator could give all that is asked for."""
        request, settings = self.task.request, self.data.settings
        return bool(
            request.share_work
            and not request.scorers
            and can_replay_full_fit(self.estimator, request)
            and (settings.df, settings.family) == ("auto", "auto")
            and type(self.estimator) not in settings.user_rules
            and self.data.params.keys() <= {"sample_weight"}
        )

    @property
    def needs_rows(self) -> bool:
        """Whether least squares must give more than its residual sum of squares."""
        needs = self.needs
        return bool(
            needs.holdout or needs.each_fit or set(needs.statistics) - _FROM_SQUARES
        )

    def columns(self, mask: Array) -> Array:
        return columns_of(self.terms, mask)

    def subset(self, mask: Array) -> Data:
        return self.data.changed(X=take_columns(self.data.X, self.columns(mask)))

    def unfitted(self, mask: Array) -> Any:
        if mask.any():
            return clone(self.estimator)
        return without_columns(self.estimator, self.data)

    def fit(self, mask: Array) -> Any:
        return fit(self.unfitted(mask), self.subset(mask))

    def fit_member(self, mask: Array) -> Any:
        """The same fit for an average, which may share work that a winner's may not."""
        return self.fit(mask)

    def coded_rows(self, mask: Array) -> Rows | None:
        """Those of a submodel of a formula, where they are at hand."""
        return None

    def changes(self, mask: Array) -> dict[str, Any]:
        """The steps in which a subset's model differs from the estimator."""
        return {} if mask.any() else dict(self.steps(self.unfitted(mask)))

    def steps(self, model: Any) -> list[tuple[str, Any]]:
        return model.steps if self.is_pipeline else [("model", model)]

    def evaluation(self, masks: Array, needs: Needs) -> Evaluation:
        """The subsets as the candidates of a pipeline that selects their columns.

        The estimator's own steps follow in that same pipeline, so that refits treat
        them as they do in a grid search.
        """
        candidates = [
            {"_subset__columns": self.columns(mask), **self.changes(mask)}
            for mask in masks
        ]
        pipeline = Pipeline([("_subset", ColumnChooser()), *self.steps(self.estimator)])
        params = self.data.params
        if not (self.is_pipeline or get_config()["enable_metadata_routing"]):
            params = {f"model__{name}": value for name, value in params.items()}
        request = replace(self.task.request, needs=needs)
        data = self.data.changed(params=params)
        return Evaluation(pipeline, candidates, data, request, self.task.workers)

    def score(self, masks: Array, centre: Array | None = None) -> Outcome:
        """Score subsets; `centre` is one that all are a single step from."""
        outcome = self.evaluation(masks, self.needs).fit_all(self.task.progress)
        outcome.models = {
            i: self._as_fitted_alone(m) for i, m in outcome.models.items()
        }
        return outcome

    def _as_fitted_alone(self, model: Any) -> Any:
        """A model of `evaluation`, without the step that selects its columns."""
        return model[1:] if self.is_pipeline else model[-1]


class RestrictingScorer(PlainScorer):
    """For an estimator that names columns, or gets a frame: each subset has its own."""

    def __init__(self, table: Subtable, *arguments: Any) -> None:
        """`table.part` has the columns of all the terms."""
        super().__init__(*arguments)
        self.table = table

    def columns(self, mask: Array) -> Array:
        # Terms that overlap share a frame's columns.
        return np.fromiter(dict.fromkeys(super().columns(mask)), int)

    def unfitted(self, mask: Array) -> Any:
        columns = self.columns(mask)
        origins = [self.table.origins[j] for j in columns] or [NO_ORIGIN]
        table = replace(self.table, part=self.subset(mask).X, origins=origins)
        return restricted(super().unfitted(mask), table)

    def changes(self, mask: Array) -> dict[str, Any]:
        return dict(self.steps(self.unfitted(mask)))


class SubsetRefitter:
    """Refits some subsets for a race. Nothing is prepared until a refit is needed."""

    def __init__(
        self, scorer: PlainScorer, masks: Array, needs: Needs | None = None
    ) -> None:
        self.scorer, self.masks, self.needs = scorer, masks, needs or scorer.needs
        self.costs = Costs.of(len(masks))

    @cached_property
    def evaluation(self) -> Evaluation:
        return self.scorer.evaluation(self.masks, self.needs)

    def refit(self, jobs: Sequence[tuple[Split, Sequence[int]]]) -> list[Refitted]:
        return self.evaluation.refit(jobs)


class LeastSquaresScorer(PlainScorer):
    """Updates one factorisation, and fits no estimator."""

    affordable = 2**15
    most = batch = MAX_CANDIDATES

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.target = self.data.target(self.estimator)
        design, y = self._regression()
        self.intercept = design.intercept
        centred = y - design.intercept * (self.target.weights @ y / design.total)
        self.fits = SubsetFits(design, centred, self.terms)
        is_few = 2 ** len(self.terms) <= self.affordable
        if is_few and self.fits.exhaustive_cost() > _AFFORDABLE_COST:  # wide factors
            self.affordable = PlainScorer.affordable

    def _regression(self) -> tuple[Design, Array]:
        return self.data.design(self.estimator.fit_intercept), self.target.y

    def summarise(self, squares: Array, rank: Array) -> FitSummary:
        target, deviance = self.target, np.einsum("ijj->i", squares)
        profile = Gaussian.from_squares(
            target, deviance if target.y.ndim == 1 else squares
        )
        mean_df = (rank + float(self.intercept)) * target.n_outputs
        summary = basic_summary(profile, mean_df, Gaussian(), target, capacity=0.0)
        statistics = {"deviance": deviance, "pearson": deviance}
        return replace(summary, statistics=statistics, holdout_method="exact")

    def score(self, masks: Array, centre: Array | None = None) -> Outcome:
        start = perf_counter()
        found = (
            self.fits.squares(masks)
            if centre is None
            else self.fits.one_step(centre, masks)
        )
        fits, seconds = self.summarise(*found), (perf_counter() - start) / len(masks)
        outcome = Outcome(np.arange(len(masks)), fits, seconds, is_shared=True)
        self.task.progress(outcome)
        return outcome

    def subset(self, mask: Array) -> Data:
        # The weights' name as a parameter depends on whether the fit needs a scaler.
        weights = self.data.sample_weight
        return super().subset(mask).changed(params={}, stated_weights=weights)

    def fit(self, mask: Array) -> Any:
        model, data = self.unfitted(mask), self.subset(mask)
        fit(model, with_weights_as_params(model, data))
        if not mask.any():
            return model
        rank = int(self.fits.squares(mask[None])[1][0])
        # Beyond this ratio of singular values, the solver keeps under five digits.
        singular = model.singular_[:rank]
        if model.rank_ >= rank and np.all(singular > 1e-11 * singular[:1]):
            return model
        return fit(*_behind_scaler(self.estimator, data))


class WarmGLMScorer(PlainScorer):
    """Takes Newton steps from the previous subset's fit, to the estimator's optimum."""

    batch = 256

    def __init__(self, glm: GLM, *arguments: Any) -> None:
        super().__init__(*arguments)
        # Newton steps are up to eight times as fast as fits.
        self.glm, speed = glm, np.clip(2e7 / 512 / self.data.n_rows, 1, 8)
        if not self.needs.dependent:
            self.affordable = int(self.affordable * speed)

    def _solve(self, mask: Array, start: Array | None) -> tuple[Coefficients, Data]:
        data = self.subset(mask)
        return fit_glm(data.X, self.glm, self.estimator.fit_intercept, start), data

    def score(self, masks: Array, centre: Array | None = None) -> Outcome:
        model, outcomes, eta = self.estimator, [], None
        request = replace(self.task.request, needs=self.needs)
        describe = describe_logistic if self.glm.link == "logit" else describe_glm
        if centre is not None:
            eta = Coefficients.linear_predictor(*self._solve(centre, None))
        for index, mask in enumerate(masks):
            start = perf_counter()
            coefficients, data = self._solve(mask, eta)
            eta = coefficients.linear_predictor(data) if centre is None else eta
            described = complete(describe(model, data, coefficients), model, data)
            one = outcome_without_fit(
                np.array([index]), Report(described, model), request
            )
            outcomes.append(
                replace(one, fit_time=perf_counter() - start, is_shared=True)
            )
        outcome = merge(outcomes)
        self.task.progress(outcome)
        return outcome


def scorer_for(
    estimator: Any, data: Data, terms: Sequence[Array], task: Task
) -> PlainScorer:
    """The quickest scorer that suits the estimator and the criteria."""
    is_least_squares = class_name(estimator) == "LinearRegression"
    if link := entry_of(estimator).link:
        check_parameters(estimator)
    if is_least_squares and cuts_rank_early(estimator) and _is_ill_conditioned(data):
        estimator = clone(estimator).set_params(tol=1e-12)
    arguments = estimator, data, terms, task
    plain = PlainScorer(*arguments)
    can_share_work = plain.can_share_work and not getattr(estimator, "positive", False)
    takes_scaler = is_least_squares and set(data.params) <= {"sample_weight"}
    if takes_scaler and _has_unlike_units(data.X):
        plain = PlainScorer(*_behind_scaler(estimator, data), terms, task)
    if not can_share_work:
        return plain
    if is_least_squares and not plain.needs_rows:
        return LeastSquaresScorer(*arguments)
    # A low max_iter stops the estimator short of the optimum, perhaps on purpose.
    if link and link(estimator) != "identity" and estimator.max_iter >= 100:
        glm = as_glm(estimator, data)
        if glm and glm.is_complete:
            return WarmGLMScorer(glm, *arguments)
    return plain


def _has_unlike_units(X: Array) -> bool:
    """Whether least squares could drop a column for being small beside another."""
    ranges = np.ptp(X, axis=0)
    return bool(np.any((ranges > 0) & (ranges < 1e-10 * ranges.max())))


def _behind_scaler(estimator: Any, data: Data) -> tuple[Pipeline, Data]:
    """For columns whose units differ by more than the estimator's solver can bear."""
    scaler = StandardScaler(with_mean=False)
    if get_config()["enable_metadata_routing"]:
        scaler.set_fit_request(sample_weight=False)
    scaled = make_pipeline(scaler, clone(estimator))
    data = data.changed(params={}, stated_weights=data.sample_weight)
    return scaled, with_weights_as_params(scaled, data)


def _is_ill_conditioned(data: Data) -> bool:
    """Whether the centred design has a singular value near 1e-6 of the largest."""
    design = data.design(True)
    if design.is_wide:
        return True
    values = np.linalg.eigvalsh(design.gram)
    return bool(values[0] < 1e-11 * values[-1])
