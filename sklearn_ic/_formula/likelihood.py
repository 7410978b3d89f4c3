"""What every model of a response provides, given orthonormal columns A of shape (n, r)."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from .._fit.description import Description
from .._fit.status import OK, Flag
from .._likelihood.target import Target
from .._linalg import Array
from ..families import Family
from .design import Rows

_UNCONVERGED = Flag(
    "unconverged",
    "The fit did not converge, so its likelihood may be below the maximum.",
)


class Optimum(NamedTuple):
    """A maximum-likelihood fit."""

    #: The linear predictor of the terms, without the offset or group effects: (n,).
    eta: Array
    is_converged: bool = True
    #: Of negative binomial counts, whose variance is ``mu + mu^2 / theta``.
    theta: float = np.inf
    #: The probability of a zero that is not from the counts' own distribution.
    zero_share: float = 0.0
    #: The variance of the random intercepts over that of the residuals.
    variance_ratio: float = 0.0


class Likelihood(ABC):
    """The likelihood of a response, as a function of its linear predictor."""

    #: Whether `maximise_near` takes another way than `maximise`.
    has_shortcut = False

    def __init__(self, family: Family, link: str, rows: Rows, target: Target) -> None:
        self.family, self.link, self.rows, self.target = family, link, rows, target

    @abstractmethod
    def maximise(self, A: Array) -> Optimum: ...

    def maximise_near(self, A: Array, near: Optimum | None) -> Optimum:
        """The same optimum, by the quickest way from that of a similar model."""
        return self.maximise(A)

    @abstractmethod
    def _describe(self, A: Array, optimum: Optimum) -> Description: ...

    @abstractmethod
    def covariance(self, A: Array, optimum: Optimum) -> Array:
        """The inverse information of A's coefficients, then of any factor on the mean."""

    def describe(self, A: Array, optimum: Optimum) -> Description:
        described = self._describe(A, optimum)
        described.df, described.family = A.shape[1], self.family
        described.default_criterion = described.default_criterion or "aicc"
        if described.flag == OK and not optimum.is_converged:
            described.flag = _UNCONVERGED
        return described

    def coefficients(self, A: Array, values: Array) -> Array:
        """Those of the weighted least-squares fit of some values."""
        weights = self.target.weights
        return (weights * values) @ A / weights.sum()
