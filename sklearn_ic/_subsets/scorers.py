"""Score subsets of terms by fitting the estimator to each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from .._evaluation import Evaluation, Outcome
from .._evaluation.full_fit_metrics import can_replay_full_fit
from .._evaluation.plan import Costs
from .._evaluation.refits import Refitted
from .._fit.columns import select
from .._fit.data import Data
from .._fit.fitting import fit
from .._fit.pipelines import has_separable_steps
from .._fit.registry import declare
from .._fit.report import Needs
from .._formula.design import Rows
from .._linalg import Array
from .._linalg.least_squares import columns_of
from .._linalg.left_out import Split
from .._selection.exploration import Task
from .restriction import NO_ORIGIN, Subtable, restricted, without_columns

#: With a metric or dependent rows, a subset costs several fits or scorings.
_AFFORDABLE_ON_SPLITS = 64
#: The statistics that least squares has from its residual sum of squares, or lacks.
_FROM_SQUARES = {"deviance", "pearson", "overdispersion_gain"}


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
        self.is_pipeline = has_separable_steps(estimator, data.params)
        # The held-out predictions that an average keeps are computed again for it.
        self.needs = task.request.needs._replace(
            holdout=task.scoring.uses_holdout, holdout_predictions=False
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
