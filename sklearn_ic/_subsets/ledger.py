"""The subsets that a search has scored, each of them once."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._evaluation import Outcome
from .._evaluation.outcome import merge
from .._maths import Array
from .._maths.status import MOST_FILL, SATURATED, raise_flag
from .._maths.summary import FitSummary, take
from .._selection.base import Task
from .._selection.ranking import Ranking
from ..rules._explain import explain
from .scorers import PlainScorer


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
        if type(self.scorer) is not PlainScorer:
            self.task.progress(outcome)
        first = len(self.masks)
        for name in ("builders", "errors", "holdouts"):
            setattr(
                outcome, name, {first + i: v for i, v in getattr(outcome, name).items()}
            )
        outcome.indices = outcome.indices + first
        outcome.fits = self.with_size(outcome.fits, masks.sum(axis=1))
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
        offered, chosen = (
            self.masks.shape[1] - self.n_kept,
            (n_terms - self.n_kept).clip(0),
        )
        statistics = {**fits.statistics, "offered": offered, "chosen": chosen}
        if self.scorer.data.X.shape[1] + 1 < MOST_FILL * self.n_obs:
            return replace(fits, statistics=statistics)
        # With this many columns, a search could find a fit that interpolates.
        share = fits.statistic("mean_df") / fits.statistic("n_outputs") / fits.n_obs
        fill = statistics["fill"] = np.fmax(fits.statistic("fill"), share)
        status, reason = raise_flag(
            fits.status, fits.reason, fill > MOST_FILL, SATURATED
        )
        return replace(fits, status=status, reason=reason, statistics=statistics)

    @property
    def outcome(self) -> Outcome:
        self._parts = [merge(self._parts)]
        return self._parts[0]

    def ranking(self, rows: list[int]) -> Ranking:
        """Rank some subsets; the first one scored may set a shared variance."""
        whole, chosen = self.outcome, np.array([*rows, 0])
        columns = {name: column[chosen] for name, column in whole.columns.items()}
        ranked = self.task.scoring.rank(
            Outcome(chosen, take(whole.fits, chosen), columns)
        )
        if not ranked:  # a callable scorer, and every fit failed
            return Ranking(*np.zeros((4, len(rows))))
        _, ranking = ranked[self.task.scoring.deciding(list(ranked))]
        return Ranking(*(field[:-1] for field in ranking))

    def model(self, row: int) -> Any:
        kept = self._parts[0].builders.get(row)
        return kept() if kept else self.scorer.fit(self.masks[row])

    def holdout(self, row: int) -> Array:
        if row in self._parts[0].holdouts:
            return self._parts[0].holdouts[row]
        return explain(
            self.model(row), self.scorer.subset(self.masks[row])
        ).out_of_sample()
