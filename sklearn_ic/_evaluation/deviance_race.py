"""The race on the held-out deviance."""

from functools import cache

import numpy as np

from .._fit.common_loss import race_families
from .._fit.likelihood import mean_and_error
from .._linalg import Array
from .history import RefitHistory
from .race import DEVIANCE_BUDGET, Gap, Race

#: A standard error of this much deviance a row is a tenth of the squared error.
COSTLY_ERROR = 0.1
#: With fewer entrants, a second pass would make more fits than cross-validation does.
MIN_FOR_SECOND_PASS = 6
#: A choice that rests on fewer rows than this is worth a round beyond the budget.
FEW_ROWS = 1000


class DevianceRace(Race):
    """The loss is the deviance a row, plus each candidate's known penalty."""

    _budget_if_exchangeable, _ties_go_to_refits = DEVIANCE_BUDGET, True

    def __init__(
        self, history: RefitHistory, entrants: list[int], penalties: Array
    ) -> None:
        super().__init__(history, entrants)
        fits = history.fits
        self._target = fits.predictions[entrants[0]].target
        self._penalties, self._unit_loss = penalties, 1 / self._target.n_obs
        families = race_families(fits.predictions[entrants])
        history.families = dict(zip(entrants, families, strict=True))
        self._deviances = cache(self._penalised_deviances)
        self._moments = cache(self._mean_and_error)

    def _penalised_deviances(self, index: int, n_splits: int) -> Array:
        history, rows = self.history, self.resampling.rows(n_splits)
        deviances = history.fits.predictions[index].deviances(
            rows, history.holdout(index, n_splits), history.families[index]
        )
        return deviances + self._penalties[index] / self._target.n_obs

    def mean_loss(self, index: int, n_splits: int) -> float:
        return self._moments(index, n_splits)[0]

    def standard_error(self, index: int, n_splits: int) -> float:
        return self._moments(index, n_splits)[1]

    def _mean_and_error(self, index: int, n_splits: int) -> tuple[float, float]:
        counts = self._target.counts[self.resampling.rows(n_splits)]
        return mean_and_error(self._deviances(index, n_splits), counts)

    def gap(self, index: int, leader: int, n_splits: int) -> Gap:
        rows = self.resampling.rows(n_splits)
        gaps = self._deviances(index, n_splits) - self._deviances(leader, n_splits)
        counts = self._target.counts[rows]
        if self.resampling.is_exchangeable:
            mean, error = mean_and_error(gaps, counts)
            # A row that is predicted twice is still one row.
            return Gap(mean, error * np.sqrt(self.resampling.overlap(n_splits)))
        clusters = self.resampling.clusters[rows]
        sizes, totals = (np.bincount(clusters, w) for w in (counts, counts * gaps))
        used = sizes > 0
        mean, error = mean_and_error(totals[used] / sizes[used], sizes[used])
        return Gap(mean, error if used.sum() > 1 else np.nan, used.sum())

    def _in_order(self, indices: list[int], n_splits: int) -> list[int]:
        by_df = sorted(indices, key=self.history.fits.df.__getitem__)
        return super()._in_order(by_df, n_splits)

    def _last_two_go_on(
        self, leader: int, rival: int, n_splits: int, left: int
    ) -> bool:
        """For one round if few rows were predicted; even for a second pass, while a wrong
        choice between them could be costly."""
        resampling = self.resampling
        if n_splits < resampling.n_folds and (
            not resampling.is_exchangeable
            or (left >= 0 and len(resampling.rows(n_splits)) < FEW_ROWS)
        ):
            return True
        is_costly = self.gap(rival, leader, n_splits).standard_error > COSTLY_ERROR
        return is_costly and len(self.entrants) >= MIN_FOR_SECOND_PASS

    def deviances(self) -> dict[int, float]:
        """Each entrant's held-out deviance, on the scale of all n observations."""
        entrants = [i for i in self.entrants if i not in self.history.errors]
        return {
            index: self._target.n_obs * loss - self._penalties[index]
            for index, loss in (self.losses(entrants) if entrants else {}).items()
        }
