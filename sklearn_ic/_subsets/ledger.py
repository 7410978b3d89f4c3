"""The subsets that a search has scored, each of them once."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._evaluation import Outcome, RefitHistory
from .._evaluation.outcome import merge
from .._fit.data import Data
from .._fit.status import MAX_DF_PER_ROW
from .._fit.summary import FitSummary
from .._linalg import Array
from .._selection.exploration import Task
from .._selection.holdouts import completed
from .._selection.messages import Progress
from .._selection.ranking import Ranking
from .scorers import PlainScorer, SubsetRefitter


class Ledger:
    """Numbers subsets in the order in which they were first scored."""

    def __init__(self, scorer: PlainScorer, task: Task, n_kept: int | None) -> None:
        """`n_kept` terms are in every subset; None if the subsets are a fixed list."""
        self.scorer, self.task, self.n_kept = scorer, task, n_kept
        self.n_obs = scorer.data.target(scorer.estimator).n_obs
        self.masks = np.empty((0, len(scorer.terms)), bool)
        self._parts: list[Outcome] = []
        self._rows: dict[bytes, int] = {}

    def add_new(self, masks: Array, centre: Array | None = None) -> None:
        """Score subsets that are known not to be in the ledger."""
        outcome = self.scorer.score(masks, centre)
        outcome = merge(
            [replace(outcome, fits=self.with_size(outcome.fits, masks.sum(axis=1)))]
        )
        task, refitter = self.task, SubsetRefitter(self.scorer, masks)
        history = RefitHistory(
            refitter, outcome.fits, task.request.resampling, task.progress.refitting
        )
        outcome = completed(outcome, history, task.scoring, task.request)
        outcome.fits.predictions[:] = None
        if len(self.masks):
            outcome = outcome.renumbered(outcome.indices, first=len(self.masks))
        self._parts.append(outcome)
        self.masks = np.concatenate([self.masks, masks])

    def rows(self, masks: Array, centre: Array | None = None) -> list[int]:
        """Find subsets, scoring those that are new."""
        known = len(self.masks)
        rows = [
            self._rows.setdefault(mask.tobytes(), len(self._rows)) for mask in masks
        ]
        numbers, first = np.unique(rows, return_index=True)
        if len(self._rows) > known:
            self.add_new(masks[first[numbers >= known]], centre)
        return rows

    def with_size(self, fits: FitSummary, n_terms: Array) -> FitSummary:
        """Tell the criteria how large a search each subset came from."""
        if self.n_kept is None:
            return fits
        # With enough columns, a search could find a fit that interpolates.
        is_wide = self.scorer.n_columns + 1 >= MAX_DF_PER_ROW * self.n_obs
        return replace(
            fits,
            n_offered=self.masks.shape[1] - self.n_kept,
            n_chosen=(n_terms - self.n_kept).clip(0),
            can_interpolate=fits.can_interpolate | is_wide,
        )

    @property
    def outcome(self) -> Outcome:
        if len(self._parts) > 1:
            self._parts = [merge(self._parts)]
        return self._parts[0]

    def ranking(self, rows: list[int]) -> Ranking:
        """Rank some subsets; the first one scored may set a shared variance."""
        outcome = self.outcome.renumbered(np.array([*rows, 0]))
        if (ranking := self.task.scoring.deciding_ranking(outcome)) is None:
            return Ranking(*np.zeros((4, len(rows))))
        return Ranking(*(field[:-1] for field in ranking))

    def fit(self, row: int, is_member: bool = False) -> tuple[Any, Data]:
        """A subset's real fit, and its columns."""
        models, mask = self.outcome.models, self.masks[row]
        if row not in models:
            fit = self.scorer.fit_member if is_member else self.scorer.fit
            models[row] = fit(mask)
        return models[row], self.scorer.subset(mask)

    def history_of(self, rows: Array) -> tuple[RefitHistory, Array]:
        """Score some subsets again, and keep what their held-out predictions need."""
        refitter = SubsetRefitter(
            self.scorer, self.masks[rows], self.task.request.needs
        )
        fits = refitter.evaluation.fit_all(Progress()).fits
        history = RefitHistory(refitter, fits, self.task.request.resampling)
        return history, np.arange(len(rows))
