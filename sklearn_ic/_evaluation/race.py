"""The race of refits: they go only to candidates that could still win.

Every entrant is refitted for one round, which by default leaves out a fifth of the
rows. Those that trail the leader by more than two standard errors of the paired
differences leave, and so do those from whose further refits little could be gained. The
others get the next round, within a budget. Candidates are only ever compared on rows that
both have predicted.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from .._linalg import Array
from .history import RefitHistory

MAX_STANDARD_ERRORS = 2.0
#: The budget, in rounds an entrant. One round tells less about a metric than about the
#: deviance, and least when the splits differ by their groups or their time.
DEVIANCE_BUDGET, METRIC_BUDGET, DEPENDENT_BUDGET = 2, 3, 4
#: A gain below this share of the standard error of the leader's loss is not worth refits.
NEGLIGIBLE_GAIN = 0.01


class Gap(NamedTuple):
    """By how much a candidate's mean loss exceeds the leader's."""

    mean: float
    #: NaN if it is not known.
    standard_error: float
    #: How many independent terms the standard error comes from.
    n_terms: float = np.inf

    @property
    def is_clear(self) -> bool:
        """True also for a candidate with the leader's very predictions."""
        limit = stdtrit(min(max(self.n_terms - 1, 1), 1e9), ndtr(MAX_STANDARD_ERRORS))
        return bool(self.mean >= limit * self.standard_error)

    def expected_gain(self, share_left: float) -> float:
        """What choosing between the two on all the rows would take off the loss.

        The gap over all the rows is predicted as ``N(g, s^2)``, for the mean g so far and
        ``s = standard_error sqrt(share_left)``. The gain is the mean of its negative
        part, ``s phi(g / s) - g Phi(-g / s)``: the expected value of information, as in
        Chick, Branke and Schmidt, "Sequential sampling to myopically maximize the expected
        value of information".
        """
        s = self.standard_error * np.sqrt(share_left)
        z = np.clip(self.mean / max(s, 1e-100), -30, 30)
        density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
        return s * density - self.mean * ndtr(-z)


class Race(ABC):
    """A subclass says what the loss is."""

    _budget_if_exchangeable: int
    #: The loss below which differences are measured absolutely, not relatively.
    _unit_loss = 1e-300
    #: Whether an early leaver is put behind those that it equals. A ranking that broke
    #: such ties by df would ask for the refits of one copy of the winner after another.
    _ties_go_to_refits = False

    def __init__(self, history: RefitHistory, entrants: list[int]) -> None:
        self.history, self.resampling = history, history.resampling
        self.entrants = entrants
        self.rounds, self.budget = self.resampling.rounds, DEPENDENT_BUDGET
        if self.resampling.is_exchangeable:
            self.budget = self._budget_if_exchangeable

    @property
    def is_noisy(self) -> bool:
        return self.budget > DEVIANCE_BUDGET

    @abstractmethod
    def mean_loss(self, index: int, n_splits: int) -> float:
        """Over the first splits; infinite if it cannot be computed."""

    @abstractmethod
    def gap(self, index: int, leader: int, n_splits: int) -> Gap: ...

    @abstractmethod
    def standard_error(self, index: int, n_splits: int) -> float:
        """Of `mean_loss`; NaN if it is not known."""

    def _in_order(self, indices: list[int], n_splits: int) -> list[int]:
        return sorted(indices, key=lambda index: self.mean_loss(index, n_splits))

    def _trails(self, index: int, leader: int, n_splits: int) -> bool:
        return self.gap(index, leader, n_splits).is_clear

    def _is_settled(self, index: int, leader: int, n_splits: int) -> bool:
        """Whether the rest of the first pass is not worth refitting this rival for."""
        share = n_splits / self.resampling.n_folds
        if share >= 1 or not self.resampling.is_exchangeable:
            return False
        gain = self.gap(index, leader, n_splits).expected_gain(1 - share)
        on_all_rows = self.standard_error(leader, n_splits) * np.sqrt(share)
        return bool(gain < NEGLIGIBLE_GAIN * on_all_rows)

    def _last_two_go_on(
        self, leader: int, rival: int, n_splits: int, left: int
    ) -> bool:
        """Whether they get another round, though `left` of the budget does not cover it."""
        return (
            n_splits < self.resampling.n_folds and not self.resampling.is_exchangeable
        )

    def run(self, alive: list[int]) -> None:
        """Race these of the entrants. The others get the first round only."""
        history, budget = self.history, self.budget * len(alive)
        if not self.resampling.is_exchangeable:
            is_free = history.refitter.costs.is_smoother
            history.refit([i for i in alive if is_free[i]], self.resampling.n_folds)
        history.refit(self.entrants, self.rounds[0])
        for n_splits in self.rounds.tolist():
            budget -= self._cost(alive)[-1] if alive else 0
            history.refit(alive, n_splits)
            alive = [index for index in alive if index not in history.errors]
            if len(alive) > 1:
                alive = self._contenders(alive, n_splits)
                alive = self._affordable(alive, budget, n_splits)
            if len(alive) < 2:
                return

    def _contenders(self, alive: list[int], n_splits: int) -> list[int]:
        """The leader, then those that do not clearly trail it, best first."""
        leader, *others = self._in_order(alive, n_splits)
        others = [i for i in others if np.isfinite(self.mean_loss(i, n_splits))]
        others = [i for i in others if not self._trails(i, leader, n_splits)]
        return [
            leader,
            *(i for i in others if not self._is_settled(i, leader, n_splits)),
        ]

    def _affordable(self, alive: list[int], budget: int, n_splits: int) -> list[int]:
        """Half of what is left goes to the next round, as in successive halving."""
        size = int(np.sum(self._cost(alive) <= max(budget / 2, min(budget, 2))))
        if size < 2 <= len(alive):
            size = 2 * self._last_two_go_on(alive[0], alive[1], n_splits, budget)
        return alive[:size]

    def _cost(self, indices: list[int]) -> Array:
        """The running cost of refitting candidates; nested sizes cost two at most."""
        seen: dict[int, int] = {}
        costs = []
        for group in self.history.refitter.costs.size_group[indices].tolist():
            seen[group] = seen.get(group, 0) + 1
            costs.append(seen[group] <= 2)
        return np.cumsum(costs)

    def n_splits(self, index: int) -> int:
        """How many of a candidate's refits count in this race."""
        return int(min(self.history.n_refits[index], self.rounds[-1]))

    def winner(self, entrants: list[int]) -> int:
        most = max(map(self.n_splits, entrants))
        finalists = [index for index in entrants if self.n_splits(index) == most]
        return self._in_order(finalists, most)[0]

    def losses(self, entrants: list[int]) -> dict[int, float]:
        """The mean loss of some entrants, made comparable.

        The winner's is its own, over the first pass through the rows. Any other adds
        its mean difference from the winner on the rows that it predicted. It is then
        raised, if need be, above each candidate that beat it on those rows and stayed
        in the race at least as long.
        """
        values: dict[int, float] = {}
        winner = self.winner(entrants)
        base = self.mean_loss(
            winner, min(self.n_splits(winner), self.resampling.n_folds)
        )
        for n_splits in sorted(set(map(self.n_splits, entrants)), reverse=True):
            means = {
                index: self.mean_loss(index, n_splits)
                for index in entrants
                if self.n_splits(index) >= n_splits
            }
            ceiling, previous, stayed = -np.inf, None, set(values)
            # Of equals, those that already have a value come first.
            for index in sorted(means, key=lambda i: (means[i], i not in stayed)):
                is_behind = previous is not None and means[index] > means[previous]
                left_sooner = previous in stayed and index not in stayed
                is_behind |= self._ties_go_to_refits and left_sooner
                if is_behind and np.isfinite(ceiling):
                    ceiling += 1e-7 * max(abs(ceiling), self._unit_loss)
                if index not in values:
                    value = base + (means[index] - means[winner])
                    values[index] = max(ceiling, np.inf if np.isnan(value) else value)
                ceiling, previous = max(ceiling, values[index]), index
        return values
