"""The race on a metric."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np

from .._metrics import Estimate, Score, brier_score
from .history import RefitHistory
from .race import METRIC_BUDGET, Gap, Race


class MetricRace(Race):
    """The loss is minus the mean score over splits. The race ends with the first pass."""

    _budget_if_exchangeable = METRIC_BUDGET

    def __init__(self, history: RefitHistory, entrants: list[int], name: str) -> None:
        super().__init__(history, entrants)
        self.name = name
        self.rounds = self.rounds[self.rounds <= self.resampling.n_folds]
        self._estimate, self._brier = cache(self._of_splits), cache(self._brier_score)
        self._rarest = cache(self._size_of_rarest_class)

    def _scores(self, index: int, n_splits: int) -> list[Score]:
        refits = self.history.refits[index][:n_splits]
        return [refit.scores.get(self.name, Score(np.nan)) for refit in refits]

    def _of_splits(self, index: int, n_splits: int) -> Estimate:
        return Estimate.of_splits(
            self._scores(index, n_splits), self.resampling.overlap(n_splits)
        )

    def _brier_score(self, index: int, n_splits: int) -> float:
        predictions = self.history.fits.predictions[index]
        if predictions is None or not predictions.target.classes:
            return 0.0
        target = predictions.target.take(self.resampling.rows(n_splits))
        return brier_score(self.history.holdout(index, n_splits), target)

    def mean_loss(self, index: int, n_splits: int) -> float:
        mean = self._estimate(index, n_splits).mean
        # Rounded, so that the order of a sum breaks no tie.
        return np.inf if np.isnan(mean) else -float(f"{mean:.13g}")

    def standard_error(self, index: int, n_splits: int) -> float:
        return self._estimate(index, n_splits).standard_error

    def gap(self, index: int, leader: int, n_splits: int) -> Gap:
        rival, best = (self._estimate(i, n_splits) for i in (index, leader))
        error = float(np.linalg.norm(rival.terms - best.terms))
        mean = self.mean_loss(index, n_splits) - self.mean_loss(leader, n_splits)
        return Gap(mean, error, min(best.n_clusters, self._rarest(n_splits)))

    def _size_of_rarest_class(self, n_splits: int) -> float:
        """A metric such as AUC or recall rests on these rows, however many others there are."""
        target = self.resampling.target
        if not target.classes:
            return np.inf
        sizes = target.y[np.unique(self.resampling.rows(n_splits))].sum(axis=0)
        return float(sizes[sizes > 0].min())

    def _tie_breaks(self, indices: list[int], n_splits: int) -> dict[int, float]:
        """The Brier score of each candidate whose mean is also another's."""
        counts = Counter(self.mean_loss(index, n_splits) for index in indices)
        return {
            i: self._brier(i, n_splits)
            if counts[self.mean_loss(i, n_splits)] > 1
            else 0
            for i in indices
        }

    def _in_order(self, indices: list[int], n_splits: int) -> list[int]:
        briers = self._tie_breaks(indices, n_splits)
        return super()._in_order(sorted(indices, key=briers.__getitem__), n_splits)

    def _trails(self, index: int, leader: int, n_splits: int) -> bool:
        """Equal labels so far are no reason to leave, if the probabilities differ."""
        gap = self.gap(index, leader, n_splits)
        if gap.mean == 0 and gap.is_clear:
            return self._brier(index, n_splits) == self._brier(leader, n_splits)
        return gap.is_clear

    def run(self, alive: list[int]) -> None:
        """Begin with the first round in which the metric is defined."""
        while len(self.rounds) > 1:
            self.history.refit(self.entrants, self.rounds[0])
            sound = (i for i in self.entrants if i not in self.history.errors)
            scores = (s for i in sound for s in self._scores(i, self.rounds[0]))
            if not all(score.is_undefined for score in scores):
                break
            self.rounds = self.rounds[1:]
        super().run(alive)

    def estimates(self) -> dict[int, Estimate]:
        """Each entrant's estimate. An early leaver's is the winner's plus their difference."""
        own = {
            index: replace(self._estimate(index, n_splits), n_refits=n_splits)
            for index in self.entrants
            if index not in self.history.errors and (n_splits := self.n_splits(index))
        }
        finite = [
            index for index, estimate in own.items() if np.isfinite(estimate.mean)
        ]
        if not finite:
            return own
        winner, losses = self.winner(finite), self.losses(finite)
        best = own[winner]
        # A difference must not carry a score such as accuracy below zero.
        has_negative = any(np.any(own[index].on_splits < 0) for index in finite)
        least = -np.inf if has_negative else 0.0
        finalists = [i for i in finite if own[i].n_refits == best.n_refits]
        for index, brier in self._tie_breaks(finalists, best.n_refits).items():
            own[index] = replace(own[index], brier=brier)
        for index in set(finite).difference(finalists):
            n_splits = own[index].n_refits
            terms = (
                best.terms + own[index].terms - self._estimate(winner, n_splits).terms
            )
            error = float(np.linalg.norm(terms))
            if np.isnan(error):  # one split, which varies as much as the winner's do
                error = best.standard_error * np.sqrt(best.n_refits / n_splits)
            own[index] = replace(
                own[index],
                mean=max(-losses[index], least),
                terms=terms,
                standard_error=error,
            )
        return own
