"""What each candidate's refits have returned so far, and the df that they imply."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from time import perf_counter
from typing import Protocol

import numpy as np

from .._fit.likelihood import Predictions
from .._fit.resampling import Resampling
from .._fit.summary import FitSummary, stack
from .._linalg import Array
from .._linalg.left_out import Split
from ..families import Family
from .outcome import failure_reason
from .plan import Costs
from .refits import Refit, Refitted


class Refitter(Protocol):
    """What a history needs of an `Evaluation`."""

    @property
    def costs(self) -> Costs: ...

    def refit(self, jobs: Sequence[tuple[Split, Sequence[int]]]) -> list[Refitted]: ...


class RefitHistory:
    """Holds each candidate's refits, which are always on the first splits."""

    def __init__(
        self,
        refitter: Refitter,
        fits: FitSummary,
        resampling: Resampling,
        progress: Callable[[int], None] = lambda n_refits: None,
    ) -> None:
        self.refitter, self.fits, self.resampling = refitter, fits, resampling
        self.progress = progress
        self.n_refits = np.zeros(len(fits.df), int)
        self.seconds = np.zeros(len(fits.df))
        self.errors: dict[int, Exception] = {}
        self.refits: dict[int, list[Refit]] = {}
        #: The loss by which a candidate's held-out rows are judged, if not its own.
        self.families: dict[int, Family] = {}
        self._df = cache(self._df_from_gap)

    def output(self, index: int, n_splits: int) -> Array:
        """What a candidate's refits returned for ``resampling.rows(n_splits)``."""
        refits = self.refits[index][:n_splits]
        return np.concatenate([np.asarray(refit.output) for refit in refits])

    def holdout(self, index: int, n_splits: int) -> Array:
        """The same, in the form of its fitted values."""
        predictions: Predictions = self.fits.predictions[index]
        rows, output = self.resampling.rows(n_splits), self.output(index, n_splits)
        family = self.families.get(index, predictions.family)
        return predictions.from_refits(rows, output, family)

    def refit(self, indices: Iterable[int], n_splits: int | None = None) -> None:
        """Bring candidates up to this many splits; by default, through the first round."""
        due = [i for i in indices if i not in self.errors]
        if due and n_splits is None:
            n_splits = self.resampling.rounds[0]
        due = [i for i in due if self.n_refits[i] < n_splits]
        if not due:
            return
        jobs = [
            (split, [i for i in due if self.n_refits[i] <= number])
            for number, split in enumerate(self.resampling.splits[:n_splits])
            if self.n_refits[due].min() <= number
        ]
        self.progress(sum(len(indices) for _, indices in jobs))
        start = perf_counter()
        for refitted in self.refitter.refit(jobs):
            for index, result in refitted.items():
                if isinstance(result, Exception):
                    self.errors.setdefault(index, result)
                elif (
                    isinstance(result.output, Exception) and self.fits.is_scored[index]
                ):
                    self.errors.setdefault(index, result.output)
                elif index not in self.errors:
                    self.refits.setdefault(index, []).append(result)
                    self.n_refits[index] += 1
        self.seconds[due] += (perf_counter() - start) / len(due)

    def _df_from_gap(self, index: int, n_splits: int) -> tuple[float, float]:
        rows, holdout = self.resampling.rows(n_splits), self.holdout(index, n_splits)
        train_share = self.resampling.train_share(n_splits)
        return self.fits.predictions[index].df_from_gap(rows, holdout, train_share)

    def updated(self, is_hopeful: bool = False) -> FitSummary:
        """The fits with their df from the held-out gap, and failed refits marked.

        A hopeful df is lower by one standard error, unless every row has been left out.
        """
        fits = replace(stack([self.fits]), n_refits=self.n_refits.copy())
        for index in np.flatnonzero(fits.awaits_df & (self.n_refits > 0)).tolist():
            n_folds = self.resampling.n_folds
            df, lower_df = self._df(index, min(self.n_refits[index], n_folds))
            df = lower_df if is_hopeful and self.n_refits[index] < n_folds else df
            rise = max(df - fits.mean_df[index], 0)
            fits.mean_df[index] += rise
            fits.df[index] += rise
        for index, error in self.errors.items():
            fits.status[index] = "failed"
            fits.reason[index] = (
                f"A refit without some rows raised {failure_reason(error)}"
            )
        return fits
