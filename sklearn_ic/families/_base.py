"""What every family has, and a family that is given as a function."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._likelihood.target import Target, along_rows
from .._linalg import Array, Column

DENSITY = "the density of y"
COUNTS = "the probability of the counts y"
#: As in ``sklearn.metrics.log_loss``, no observed class is less probable than this.
MIN_PROBABILITY = float(np.finfo(float).eps)


class Profile(NamedTuple):
    """A log-likelihood, with the dispersion that maximises it."""

    log_likelihood: Column
    dispersion: Column = 1.0
    #: Whether the fit is exact, so that the dispersion is held at a floor.
    at_floor: Column = False


class Family(ABC):
    """Base class of families: a distribution of the target about a prediction.

    A subclass implements :meth:`log_likelihoods`. One with a dispersion also
    overrides :meth:`profile` and :meth:`n_dispersions`.
    """

    #: Whether predictions must be above zero.
    positive = False

    @abstractmethod
    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        """Return the log-likelihood of one observation of each row."""

    def profile(self, target: Target, mu: Array) -> Profile:
        """Return the total log-likelihood, maximised over any dispersion."""
        return Profile(target.total(self.log_likelihoods(target, mu, 1.0)))

    def kind(self, target: Target) -> str:
        """Say what the likelihood is of. Only equal kinds can be compared."""
        return DENSITY

    def label(self, target: Target) -> str:
        """Return the family's name for a table's notes."""
        return type(self).__name__

    def n_dispersions(self, target: Target) -> int:
        """Return the number of parameters that :meth:`profile` estimates."""
        return 0

    def admits(self, mu: Array) -> bool:
        """Tell whether all the predictions lie in the family's support."""
        return bool(np.isfinite(mu).all() and (not self.positive or mu.min() > 0))

    def variance(self, mu: Array) -> Array | None:
        """Return the variance function V(mu), or None if mu is not a mean."""
        return None

    def deviance(self, target: Target, mu: Array) -> float | None:
        """Return the GLM deviance, or None if the family has none."""
        return None

    def holdout_step(self, y: Array, mu: Array, leverage: Array) -> Array:
        """Take one Newton step from the fit towards the fit without each row.

        With leverages h it is ``mu - h / (1 - h) (y - mu)``, which is exact for
        least squares. Positive means take the same step on the log scale.
        """
        step = along_rows(leverage / (1 - leverage), mu) * (y - mu)
        return mu * np.exp(-np.clip(step / mu, -30, 30)) if self.positive else mu - step

    def holdout_deviances(self, target: Target, mu: Array) -> Array:
        """Return -2 times each held-out row's log-likelihood, shape (n,).

        The dispersion is the one that suits the held-out rows best.
        """
        rows = self.log_likelihoods(target, mu, self.profile(target, mu).dispersion)
        return -2 * rows.reshape(len(rows), -1).sum(axis=1)


@dataclass(frozen=True)
class UserFamily(Family):
    """A likelihood given as a function, with no dispersion to estimate.

    Parameters
    ----------
    function : callable
        ``function(y, mu)`` returns each row's log-likelihood.
    """

    function: Callable[[Array, Array], Any]

    def kind(self, target: Target) -> str:
        return "the given family's likelihood of y"

    def label(self, target: Target) -> str:
        return "the given function"

    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        rows = np.asarray(self.function(target.y, mu), dtype=float)
        if rows.shape[:1] != target.counts.shape:
            raise ValueError("A callable family must return one log-likelihood a row.")
        return along_rows(target.precision, rows) * rows
