"""The course of every search. A subclass only proposes and evaluates candidates."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from .._compat import CallbackSupportMixin, with_callbacks
from .._evaluation import Workers
from .._evaluation.full_fits import distinct_warnings
from .._fit.data import Data, Settings
from .._fit.describe import has_known_likelihood
from .._fit.resampling import Resampling
from .._inference.linear import LinearModel
from .._inference.members import is_linear, opened, with_uncertainty
from .._inference.tables import table_of_one
from .._inference.uncertainty import STORED_WITHOUT_UNCERTAINTY, Uncertainty
from ..criteria import BY_NAME, Criterion
from ..scorer import scorer_of_search, with_stored_constants
from ..table import CoefficientTable, ICTable
from .cv import read_cv
from .entries import AUTO
from .exploration import EstimatorExploration, Exploration, Task
from .inputs import first_failure
from .messages import (
    Progress,
    check_metrics,
    warn_of_choice,
    warn_of_fits,
    warn_of_training_fit,
)
from .notes import basis_notes, flag_notes
from .ranking import Ranking
from .report import search_table
from .results import Verdict, judge, parameter_columns, time_columns
from .routing import route, router_of
from .score_columns import n_shown_splits
from .scoring import Scoring

#: Each candidate takes about a kilobyte of table, and at least microseconds of time.
MAX_CANDIDATES = 1_000_000


class _Choice(NamedTuple):
    explored: Exploration
    verdict: Verdict
    results: dict[str, Any]
    best: int
    #: False if shared work scored the winner, and its real fit disagrees.
    is_confirmed: bool
    model: Any
    refit_time: float


class BaseICSearch(CallbackSupportMixin, BaseEstimator):
    """Checks the arguments, ranks an exploration and records the choice."""

    estimator: Any
    scoring: Any
    family: Any
    df: Any
    weight_type: str
    share_work: bool
    n_jobs: int | None
    refit: Any
    verbose: int
    pre_dispatch: int | str
    error_score: Any
    random_state: Any
    # The lag search has no such parameters, nor have searches stored in formats 1 and 2.
    cv: Any = None
    return_train_score: bool = False
    cv_results_: dict[str, Any]
    best_estimator_: Any
    best_index_: int
    uncertainty_: Uncertainty

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments untouched, as scikit-learn requires."""
        self.__dict__.update(
            {name: value for name, value in arguments.items() if name != "self"}
        )

    def _explore(self, task: Task) -> Exploration:
        raise NotImplementedError

    def _default_criterion(self, data: Data) -> Criterion | None:
        """What ``scoring="auto"`` means, where it does not depend on the candidates."""
        return None

    @with_callbacks
    def _search(
        self, X: Any, y: Any, params: dict[str, Any], for_average: bool = False
    ) -> tuple[Exploration, Ranking]:
        forget_fit(self)
        task = self._task(X, y, params, for_average)
        choice = self._choose(task)
        if not choice.is_confirmed:
            plain = replace(task.request, share_work=False)
            choice = self._choose(replace(task, request=plain, progress=Progress()))
        warn_of_fits(choice.explored.outcome)
        warn_of_choice(choice.verdict, choice.best)
        # Set together, so that an error on the way leaves the search unfitted.
        fitted = self._fitted_attributes(choice, task)
        if isinstance(explored := choice.explored, EstimatorExploration):
            scored_fit = partial(explored.scored_fit, choice.best)
            warn_of_training_fit(task.scoring, task.request, scored_fit)
            fitted |= self._estimator_attributes(explored, choice, task)
        task.progress.end()
        self.__dict__.update(fitted)
        return explored, choice.verdict.ranking

    def _choose(self, task: Task) -> _Choice:
        """Score and rank the candidates, and check the winner by a real fit."""
        explored = self._explore(task)
        outcome = explored.outcome
        if len(outcome.errors) == len(outcome.indices):
            raise first_failure(outcome.errors, task.data.X)
        error_score = np.nan if task.request.raise_errors else self.error_score
        verdict = judge(outcome, task.scoring, explored.request, error_score)
        check_metrics(outcome, verdict.key)
        results = {
            **time_columns(outcome),
            **parameter_columns(explored.candidates),
            **verdict.results,
            **explored.columns(),
        }
        best = (
            _chosen_by(self.refit, results)
            if callable(self.refit)
            else verdict.ranking.best
        )
        start = perf_counter()
        with warnings.catch_warnings(record=True) as caught:
            is_confirmed = explored.confirms(best)
            model = explored.model(best) if self.refit and is_confirmed else None
        # The winner's warnings were counted when it was scored, unless it was shared.
        counted = {category for category, _ in outcome.warnings}
        outcome.warnings += [
            w for w in distinct_warnings(caught) if w[0] not in counted
        ]
        seconds = perf_counter() - start
        return _Choice(explored, verdict, results, best, is_confirmed, model, seconds)

    def _task(self, X: Any, y: Any, params: dict[str, Any], for_average: bool) -> Task:
        if self.estimator is not None and (
            isinstance(self.estimator, type) or not hasattr(self.estimator, "fit")
        ):
            raise TypeError(
                f"estimator must be an instance with a fit method; got {self.estimator!r}."
            )
        if not isinstance(self.error_score, Real) and self.error_score != "raise":
            raise ValueError(
                f"error_score must be 'raise' or a number; got {self.error_score!r}."
            )
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        settings = Settings(self.family, self.df, self.weight_type, int(seed))
        check_scalar(self.return_train_score, "return_train_score", (bool, np.bool_))
        scoring = self._read_scoring(params.get("groups") is not None)
        routed = route(self, params, scoring)
        data = Data(_indexable(X), _indexable(y), routed.estimator, settings)
        scheme = read_cv(self.cv, routed.splitter, self.estimator, data, scoring)
        resampling = Resampling(scheme, self.estimator, data)
        scoring = scoring.with_default(
            self._default_criterion(data), resampling.is_exchangeable
        )
        request = scoring.request(
            resampling,
            routed.scorers,
            self.return_train_score,
            self.error_score == "raise",
        )
        needs = request.needs
        if for_average:
            needs = needs._replace(holdout=True, holdout_predictions=True)
        # An average will want several of the best, and fitting again costs time.
        leaders = partial(scoring.leaders, count=10 if for_average else 1)
        request = replace(
            request, needs=needs, leaders=leaders, share_work=self.share_work
        )
        workers = Workers(self.n_jobs, self.pre_dispatch)
        return Task(data, scoring, request, workers, Progress(self), for_average)

    @property
    def _has_default_scoring(self) -> bool:
        return self.scoring is None or (
            isinstance(self.scoring, str) and self.scoring == AUTO
        )

    def _read_scoring(self, has_groups: bool = False) -> Scoring:
        scoring, has_cv = self.scoring, self.cv is not None or has_groups
        settings = Settings(self.family, self.df)
        if (
            has_cv
            and self._has_default_scoring
            and hasattr(self.estimator, "score")
            and not has_known_likelihood(self.estimator, settings)
        ):
            scoring = check_scoring(self.estimator)
        return Scoring.read(scoring, self.refit, has_cv)

    def _fitted_attributes(self, choice: _Choice, task: Task) -> dict[str, Any]:
        explored, verdict, results, best = choice[:4]
        outcome, refit = explored.outcome, self.refit
        multimetric = _is_multimetric(task.scoring, verdict)
        fitted = {
            "cv_results_": results,
            "criterion_": verdict.name,
            "c_hat_": verdict.c_hat,
            "remarks_": [
                *explored.remarks(best),
                *basis_notes(outcome.fits, task.data, verdict.c_hat),
            ],
            "winners_": verdict.winners,
            "weight_type_": str(outcome.fits.weight_type[verdict.ranking.best]),
            "multimetric_": multimetric,
            "n_splits_": n_shown_splits(explored.request),
            "holdout_unit_": explored.request.resampling.scheme.unit,
            "metric_key_": verdict.key if verdict.key in outcome.estimates else None,
            **explored.attributes(verdict, best),
        }
        if refit or not multimetric:
            fitted |= {"best_index_": best, "best_params_": results["params"][best]}
            if not callable(refit):
                fitted["best_score_"] = float(results[f"mean_test_{verdict.key}"][best])
        if refit:
            fitted |= {
                "best_estimator_": choice.model,
                "refit_time_": choice.refit_time,
            }
        return fitted

    def _estimator_attributes(
        self, explored: EstimatorExploration, choice: _Choice, task: Task
    ) -> dict[str, Any]:
        """The scorers, and what the winner's intervals need."""
        verdict, best, callables = choice.verdict, choice.best, task.scoring.callables
        scorers = {
            key: scorer_of_search(criterion, explored, best, self.cv)
            if criterion
            else callables.get(key, callables.get("score"))
            for key, criterion in verdict.criteria.items()
        }
        multimetric = _is_multimetric(task.scoring, verdict)
        fitted: dict[str, Any] = {
            "scorer_": scorers if multimetric else scorers["score"]
        }
        if self.refit:
            final, known = explored.final_fit(best), Uncertainty()
            if is_linear(final):
                c_hat = self._assumed_c_hat(verdict.name, verdict.c_hat)
                known = with_uncertainty(final, c_hat, is_member=False).known
            fitted["uncertainty_"] = known
        return fitted

    def _assumed_c_hat(self, name: str, c_hat: float | None) -> float | None:
        """The overdispersion that the user's criterion assumes; None if it assumes none."""
        criterion = None if self._has_default_scoring else BY_NAME.get(name)
        return c_hat or (1.0 if criterion and not criterion.uses_holdout else None)

    def _check_has_model(self) -> None:
        check_is_fitted(
            self,
            "best_estimator_",
            msg="This %(name)s has no model: fit it, with refit=True.",
        )

    def _linear_model(self) -> LinearModel:
        self._check_has_model()
        if not hasattr(self, "uncertainty_"):
            raise ValueError(STORED_WITHOUT_UNCERTAINTY)
        return opened(self.best_estimator_, self.uncertainty_)

    def coefficients(self, *, level: float = 0.95) -> CoefficientTable:
        """Return the chosen linear model's coefficients, with their standard errors.

        The limits are ``estimate -/+ t std_error``, with the residual degrees of freedom
        where a dispersion was estimated, and otherwise with the normal quantile. The errors
        of Poisson and binomial counts are multiplied by the root of the overdispersion,
        unless a criterion that assumes none was asked for, such as "aicc".

        Parameters
        ----------
        level : float, default=0.95
            The confidence level.

        Returns
        -------
        CoefficientTable
            With the columns ``term``, ``estimate``, ``std_error``, ``lower`` and ``upper``.
        """
        model = self._linear_model()
        flags = flag_notes(self.cv_results_, np.array([self.best_index_]))
        return table_of_one(model, level, flags)

    def summary(self) -> ICTable:
        """Return the candidates as a ranked table, with notes on the result.

        Returns
        -------
        ICTable
            It prints as text or HTML, and exports to pandas, Markdown and LaTeX.
        """
        check_is_fitted(self)
        return search_table(self)

    def get_metadata_routing(self) -> Any:
        """Return the router to the estimator, the scorers and the splitter."""
        return router_of(self, self._read_scoring())

    def __setstate__(self, state: dict[str, Any]) -> None:
        results = state.get("cv_results_")
        if results is not None and "n_refits" not in results:  # stored format 1
            size = len(results["params"])
            results["holdout_method"] = np.full(size, "", dtype=object)
            results["n_refits"] = np.zeros(size, int)
        if "scorer_" in state:  # stored formats 1 to 3
            state = {
                "holdout_unit_": "rows",
                "metric_key_": None,
                "c_hat_": None,
                "remarks_": [],
            } | state
            state["scorer_"] = with_stored_constants(
                state["scorer_"], state["cv_results_"]
            )
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return "cv_results_" in vars(self)


def _is_multimetric(scoring: Scoring, verdict: Verdict) -> bool:
    return scoring.multimetric or "score" not in verdict.criteria


def forget_fit(estimator: Any) -> None:
    """Drop the results of an earlier fit, so that a failed one cannot seem fitted."""
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)


def _indexable(values: Any) -> Any:
    """Leave frames, lists and matrices alone; read anything else as an array."""
    is_bare = hasattr(values, "__array__") and not hasattr(values, "shape")
    return np.asarray(values) if is_bare else values


def _chosen_by(refit: Callable[..., Any], results: dict[str, Any]) -> int:
    best = refit(results)
    if not isinstance(best, Integral):
        raise TypeError("best_index_ returned is not an integer")
    if not 0 <= int(best) < len(results["params"]):
        raise IndexError("best_index_ index out of range")
    return int(best)
