"""Score a linear model's subsets by one factorisation or by warm starts, where possible."""

from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from .._compat import cuts_rank_early
from .._evaluation import Outcome
from .._evaluation.full_fits import outcome_without_fit
from .._evaluation.outcome import merge
from .._fit.data import Data
from .._fit.describe import complete
from .._fit.fitting import check_parameters, fit, with_weights_as_params
from .._fit.glm import GLM, Coefficients, as_glm
from .._fit.newton import fit_glm
from .._fit.registry import class_name, entry_of
from .._fit.report import Report, basic_summary
from .._fit.summary import FitSummary
from .._linalg import Array
from .._linalg.design import Design
from .._linalg.least_squares import SubsetFits
from .._selection.base import MAX_CANDIDATES
from .._selection.exploration import Task
from ..families import Gaussian
from ..rules._linear_model import describe_glm
from ..rules._logistic import describe_logistic
from .scorers import PlainScorer

#: Multiplications for some seconds of least squares.
_AFFORDABLE_COST = 5e10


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
