"""The observed values and the reading of their weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import betaln

from .._linalg import Array, Column
from .._linalg.blocks import consecutive_slices

#: A residual variance below this share of the target's own is round-off.
VARIANCE_FLOOR = 1e-12


def is_whole(values: Array) -> bool:
    """Tell whether all values are integers, up to the round-off of a stored ratio."""
    nearest = np.round(values)
    return bool(np.all(np.abs(values - nearest) <= 2e-7 * np.abs(nearest)))


def along_rows(per_row: Array, like: Array) -> Array:
    """Shape one value a row so that it broadcasts against `like`."""
    return per_row[:, None] if like.ndim > per_row.ndim else per_row


@dataclass(frozen=True, eq=False)
class Target:
    """Values to be explained, with each weight split into its two meanings.

    Row i stands for ``counts[i]`` observations, each with the dispersion divided
    by ``precision[i]``. `y` has shape (n,) or (n, outputs); class labels are held
    as indicator columns, shape (n, classes).
    """

    y: Array
    counts: Array
    precision: Array
    weight_type: str
    #: The labels behind the indicator columns, one array for each output.
    classes: tuple[Array, ...] = ()
    #: For successes y, the number of trials in each row.
    trials: Array | None = None

    @classmethod
    def read(
        cls, y: Array, weights: Array, weight_type: str, classes: tuple[Array, ...] = ()
    ) -> Target:
        """Read the weights as "frequency" or as "precision"."""
        if weight_type == "frequency":
            return cls(y, weights, np.ones(len(y)), weight_type, classes)
        used = weights > 0
        return cls(y, used * 1.0, np.where(used, weights, 1.0), weight_type, classes)

    def take(self, rows: Array) -> Target:
        return replace(
            self,
            y=self.y.take(rows, axis=0),
            counts=self.counts[rows],
            precision=self.precision[rows],
            trials=None if self.trials is None else self.trials[rows],
        )

    @cached_property
    def weights(self) -> Array:
        return self.counts * self.precision

    @cached_property
    def n_obs(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def log_precision(self) -> float:
        return float(self.counts @ np.log(self.precision))

    @cached_property
    def n_outputs(self) -> int:
        return len(self.classes) or (1 if self.y.ndim == 1 else self.y.shape[1])

    @cached_property
    def n_free(self) -> int:
        """The free values in one row's prediction: one an output, or K - 1 of K classes."""
        return self.y.shape[1] - self.n_outputs if self.classes else self.n_outputs

    @cached_property
    def blocks(self) -> list[slice]:
        """The indicator columns of each output."""
        return consecutive_slices([len(labels) for labels in self.classes])

    @cached_property
    def mean(self) -> Column:
        return self.weights @ self.y / self.weights.sum()

    @cached_property
    def spread(self) -> Column:
        """The variance about the mean, or the least that floats can resolve."""
        variance = self.weights @ (self.y - self.mean) ** 2 / self.n_obs
        resolution = 1e-16 * self.mean**2 * self.weights.sum() / self.n_obs
        return np.maximum(variance, resolution + 1e-280)

    @cached_property
    def has_zeros(self) -> bool:
        return bool(np.any(self.y[self.counts > 0] == 0))

    @cached_property
    def is_count(self) -> bool:
        """Whether the values, times their exposure, are whole numbers."""
        return is_whole((along_rows(self.precision, self.y) * self.y)[self.counts > 0])

    @property
    def n_trials(self) -> Column:
        """Each row's number of trials, which is 1 unless `trials` gives it."""
        return 1.0 if self.trials is None else self.trials

    @cached_property
    def log_ways(self) -> Column:
        """``ln C(trials, y)`` of each row."""
        if self.trials is None:
            return 0.0
        return -np.log1p(self.trials) - betaln(self.y + 1, self.trials - self.y + 1)

    def total(self, per_row: Array) -> float:
        """Sum over observations; rows of zero weight may hold anything."""
        used = self.counts > 0
        if not used.all():
            return float(np.sum(self.counts[used] @ per_row[used]))
        return float(np.sum(self.counts @ per_row))
