"""The course of every search. A subclass only proposes and evaluates candidates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from inspect import signature
from numbers import Integral, Real
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.validation import check_is_fitted

from .._compat import CallbackSupportMixin, router_owner, with_callbacks
from .._evaluation import Outcome, Request, evaluate
from .._maths import Array
from ..criteria import Criterion
from ..rules._data import Data, Settings
from ..scorer import ICScorer
from ..table import ICTable
from .inputs import first_failure
from .messages import Progress, warn_of_choice, warn_of_fits
from .ranking import Ranking
from .report import search_table
from .results import Verdict, judge, parameter_columns, time_columns
from .scoring import Scoring

#: Each candidate takes about a kilobyte of table, and at least microseconds of time.
MOST_CANDIDATES = 1_000_000


@dataclass
class Task:
    """A search's arguments, checked and resolved."""

    data: Data
    scoring: Scoring
    request: Request
    progress: Progress


class Inputs(NamedTuple):
    """A candidate's last step, and its place among the inputs of all candidates."""

    model: Any
    data: Data
    #: Which of `names` its columns are.
    columns: Any
    names: Sequence[str]


@dataclass
class Exploration:
    """The candidates that a search tried, and the way to fit any one of them."""

    candidates: Sequence[Mapping[str, Any]]
    outcome: Outcome
    #: Gives the very fit that was scored if it was kept, else a refit.
    model: Callable[[int], Any]
    #: The rows that the candidates were scored on.
    data: Data
    #: Gives a candidate's prediction of each row, as if that had been left out.
    holdout: Callable[[int], Array]
    #: Takes a candidate and its model; gives None if their inputs are not alike.
    inputs: Callable[[int, Any], Inputs | None]
    #: Gives further fitted attributes, once the best candidate is known.
    attributes: Callable[[Verdict, int], dict[str, Any]] = lambda verdict, best: {}
    columns: dict[str, Any] = field(default_factory=dict)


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
    cv_results_: dict[str, Any]
    #: What ``scoring="auto"`` means, where it does not depend on the candidates.
    _default_criterion: Criterion | None = None

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments untouched, as scikit-learn requires."""
        self.__dict__.update(
            {name: value for name, value in arguments.items() if name != "self"}
        )

    def _explore(self, task: Task) -> Exploration:
        raise NotImplementedError

    def _evaluate(
        self,
        estimator: Any,
        candidates: Sequence[Mapping[str, Any]],
        data: Data,
        task: Task,
    ) -> Outcome:
        return evaluate(
            estimator,
            candidates,
            data,
            task.request,
            n_jobs=self.n_jobs,
            pre_dispatch=self.pre_dispatch,
            report=task.progress,
        )

    @with_callbacks
    def _search(
        self, X: Any, y: Any, params: dict[str, Any], holdouts: bool = False
    ) -> tuple[Exploration, Ranking]:
        forget_fit(self)
        task = self._task(X, y, params, holdouts)
        explored = self._explore(task)
        outcome = explored.outcome
        if len(outcome.errors) == len(outcome.indices):
            raise first_failure(outcome.errors, X)
        warn_of_fits(outcome)
        verdict = judge(
            outcome,
            task.scoring,
            np.nan if task.request.raise_errors else self.error_score,
        )
        # Set together, so that an error on the way leaves the search unfitted.
        fitted = self._fitted_attributes(explored, verdict, task)
        task.progress.end()
        self.__dict__.update(fitted)
        return explored, verdict.ranking

    def _task(self, X: Any, y: Any, params: dict[str, Any], holdouts: bool) -> Task:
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
        scoring = self._read_scoring()
        params, scorers = self._route(params, scoring)
        request = Request(
            needs=scoring.needs,
            scorers=scorers,
            likelihood_optional=not any(scoring.criteria()),
            # An average will want several of the best, and a refit costs time.
            leaders=partial(scoring.leaders, count=10 if holdouts else 1),
            keep_unseeded=bool(self.refit) and scoring.winner_is_unforeseeable,
            holdouts=holdouts,
            share_work=self.share_work,
            raise_errors=self.error_score == "raise",
        )
        X, y = (_indexable(part) for part in (X, y))
        return Task(Data(X, y, params, settings), scoring, request, Progress(self))

    def _read_scoring(self) -> Scoring:
        return Scoring.read(self.scoring, self.refit, self._default_criterion)

    def _route(
        self, params: dict[str, Any], scoring: Scoring
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Share the fit parameters between the estimator and the callable scorers."""
        scorers = scoring.scorers
        if params and get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            bound = {
                key: partial(own, **routed[f"scorer_{key}"]["score"])
                for key, own in scorers.items()
            }
            return dict(routed["estimator"]["fit"]), bound
        if (
            params.get("groups") is not None
            and "groups" not in signature(self.estimator.fit).parameters
        ):
            raise TypeError(
                "groups has no use here: no rows are held out, and a criterion treats "
                "rows as independent. For grouped rows, use GridSearchCV with GroupKFold."
            )
        params = {
            name: value
            for name, value in params.items()
            if name != "groups" or value is not None
        }
        weights = next(
            (v for k, v in params.items() if k.endswith("sample_weight")), None
        )
        for key, scorer in scorers.items():
            if weights is not None and "sample_weight" in signature(scorer).parameters:
                scorers[key] = partial(scorer, sample_weight=weights)
        return params, scorers

    def _fitted_attributes(
        self, explored: Exploration, verdict: Verdict, task: Task
    ) -> dict[str, Any]:
        outcome, refit = explored.outcome, self.refit
        results = {
            **time_columns(outcome),
            **parameter_columns(explored.candidates),
            **verdict.results,
            **explored.columns,
        }
        multimetric = task.scoring.multimetric or "score" not in verdict.criteria
        scorers = {
            key: ICScorer(
                criterion,
                self.family,
                self.df,
                self.weight_type,
                task.data.settings.seed,
            )
            if criterion
            else task.scoring.entries.get(key, self.scoring)
            for key, criterion in verdict.criteria.items()
        }
        best = _chosen_by(refit, results) if callable(refit) else verdict.ranking.best
        fitted = {
            "cv_results_": results,
            "criterion_": verdict.name,
            "winners_": verdict.winners,
            "weight_type_": str(outcome.fits.weight_type[verdict.ranking.best]),
            "multimetric_": multimetric,
            "scorer_": scorers if multimetric else scorers["score"],
            "n_splits_": 1,
            **explored.attributes(verdict, best),
        }
        if refit or not multimetric:
            fitted |= {"best_index_": best, "best_params_": results["params"][best]}
            if not callable(refit):
                fitted["best_score_"] = float(results[f"mean_test_{verdict.key}"][best])
        warn_of_choice(verdict, best)
        if refit:
            start = perf_counter()
            fitted["best_estimator_"] = explored.model(best)
            fitted["refit_time_"] = perf_counter() - start
        return fitted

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
        """Return the router that sends metadata to the estimator and the scorers."""
        router = MetadataRouter(owner=router_owner(self))
        mapping = (
            MethodMapping()
            .add(caller="fit", callee="fit")
            .add(caller="score", callee="score")
        )
        router.add(estimator=self.estimator, method_mapping=mapping)
        for key, scorer in self._read_scoring().scorers.items():
            mapping = MethodMapping().add(caller="fit", callee="score")
            router.add(**{f"scorer_{key}": scorer}, method_mapping=mapping)
        return router

    def __sklearn_is_fitted__(self) -> bool:
        return "cv_results_" in vars(self)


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
