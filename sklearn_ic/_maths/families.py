"""Likelihood families: from predictions to a maximised log-likelihood."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import erf, gammaln, huber, xlogy

from . import Array, Column, tweedie
from .target import VARIANCE_FLOOR, Target, along_rows

DENSITY = "the density of y"
#: As in ``sklearn.metrics.log_loss``, no observed class is less probable than this.
LEAST_PROBABILITY = float(np.finfo(float).eps)


class Profile(NamedTuple):
    """A log-likelihood, with the dispersion that maximises it."""

    log_likelihood: Column
    dispersion: Column = 1.0
    at_floor: Column = False


class Family(ABC):
    """A distribution of the target about a prediction."""

    #: Whether predictions must be above zero.
    positive = False

    @abstractmethod
    def profile(self, target: Target, mu: Array) -> Profile:
        """Maximise the log-likelihood over the dispersion, if there is one."""

    def kind(self, target: Target) -> str:
        return DENSITY

    def n_dispersions(self, target: Target) -> int:
        return target.n_outputs

    def without_own_row(self, target: Target, mu: Array, leverage: Array) -> Array:
        """One Newton step towards the fit that leaves each row out."""
        step = along_rows(leverage / (1 - leverage), mu) * (target.y - mu)
        if self.positive:
            return mu * np.exp(-np.clip(step / mu, -30, 30))
        return mu - step


class ScaleFamily(Family):
    """A family whose rows have a density given one dispersion."""

    @abstractmethod
    def log_density(self, y: Array, mu: Array, dispersion: Array) -> Array: ...

    @abstractmethod
    def loss(self, y: Array, mu: Array) -> Array:
        """A row's misfit, whose mean is near the best dispersion."""

    def profile(self, target: Target, mu: Array) -> Profile:
        if mu.ndim == 2:
            parts = [
                self.profile(Target(y, target.counts, target.precision, ""), column)
                for y, column in zip(target.y.T, mu.T, strict=True)
            ]
            values, _, floored = zip(*parts, strict=True)
            return Profile(sum(values), np.nan, all(floored))

        def mean_loss(centre: Array) -> float:
            return (
                target.total(target.precision * self.loss(target.y, centre))
                / target.n_obs
            )

        def deviance(log_dispersion: float) -> float:
            dispersion = np.exp(log_dispersion) / target.precision
            return -2 * target.total(self.log_density(target.y, mu, dispersion))

        start = mean_loss(mu)
        floor = VARIANCE_FLOOR * mean_loss(np.full_like(mu, target.mean)) + 1e-280
        if start <= floor:
            mu = np.where(target.y == 0, mu, target.y)
            return Profile(-deviance(np.log(floor)) / 2, floor, True)
        best = minimize_scalar(
            deviance, bounds=np.log(start) + np.array([-8, 8]), options={"xatol": 1e-6}
        )
        return Profile(-best.fun / 2, np.exp(best.x))


@dataclass(frozen=True)
class Gaussian(ScaleFamily):
    """Normal errors; several outputs share a full covariance."""

    power = 0

    def n_dispersions(self, target: Target) -> int:
        return target.n_outputs * (target.n_outputs + 1) // 2

    def loss(self, y: Array, mu: Array) -> Array:
        return (y - mu) ** 2

    def log_density(self, y: Array, mu: Array, dispersion: Array) -> Array:
        return -0.5 * (np.log(2 * np.pi * dispersion) + self.loss(y, mu) / dispersion)

    def profile(self, target: Target, mu: Array) -> Profile:
        residuals = target.y - mu
        return self.from_squares(target, (residuals.T * target.weights) @ residuals)

    @staticmethod
    def from_squares(target: Target, squares: Column) -> Profile:
        """Profile from residual sums of squares, or matrices of their products."""
        variance = squares / target.n_obs
        if target.y.ndim == 1:
            relative = np.expand_dims(variance / target.spread, -1)
        else:
            # Eigenvalues, because a singular matrix often has a finite determinant.
            scale = np.sqrt(target.spread)
            relative = np.linalg.eigvalsh(variance / np.outer(scale, scale))
        log_volume = np.log(np.maximum(relative, VARIANCE_FLOOR) * target.spread).sum(
            -1
        )
        constant = target.n_obs * (1 + np.log(2 * np.pi)) - target.log_precision
        value = -0.5 * (target.n_obs * log_volume + target.n_outputs * constant)
        return Profile(value, variance, relative.min(-1) <= VARIANCE_FLOOR)


@dataclass(frozen=True)
class Tweedie(ScaleFamily):
    """Variance ``phi mu^power``: Poisson at 1, gamma at 2, inverse Gaussian at 3.

    Poisson values that are not counts get a free dispersion, since no Poisson
    probability of them exists.
    """

    power: float
    positive = True

    def _is_poisson(self, target: Target) -> bool:
        return self.power == 1 and target.is_count

    def kind(self, target: Target) -> str:
        if self._is_poisson(target):
            return "the probability of the counts y"
        return f"{DENSITY} with a probability at zero" if target.has_zeros else DENSITY

    def n_dispersions(self, target: Target) -> int:
        return 0 if self._is_poisson(target) else target.n_outputs

    def loss(self, y: Array, mu: Array) -> Array:
        return tweedie.unit_deviance(y, mu, self.power)

    def log_density(self, y: Array, mu: Array, dispersion: Array) -> Array:
        saturated = tweedie.log_saturated(y, dispersion, self.power)
        if self.power == 1:
            saturated += (y == 0) * tweedie.log_share_at_zero(mu / dispersion)
        return saturated - self.loss(y, mu) / (2 * dispersion)

    def profile(self, target: Target, mu: Array) -> Profile:
        used = target.counts > 0
        least = target.y[used].min()
        if least < 0 or (least == 0 and self.power >= 2):
            raise ValueError(
                f"y holds {'negative values' if least else 'zeros'}, which the "
                f"family with variance power {self.power:g} cannot produce."
            )
        if mu[used].min() <= 0:
            raise ValueError(
                "The model predicts a mean of zero or less, which the family with "
                f"variance power {self.power:g} does not allow."
            )
        if not self._is_poisson(target):
            return super().profile(target, mu)
        exposure = along_rows(target.precision, mu)
        count, expected = np.round(exposure * target.y), exposure * mu
        return Profile(
            target.total(xlogy(count, expected) - expected - gammaln(count + 1))
        )


@dataclass(frozen=True)
class AsymmetricLaplace(ScaleFamily):
    """The density whose maximum-likelihood centre is a quantile."""

    quantile: float = 0.5

    def loss(self, y: Array, mu: Array) -> Array:
        return (y - mu) * (self.quantile - (y < mu))

    def log_density(self, y: Array, mu: Array, dispersion: Array) -> Array:
        height = self.quantile * (1 - self.quantile) / dispersion
        return np.log(height) - self.loss(y, mu) / dispersion


@dataclass(frozen=True)
class Huber(ScaleFamily):
    """Normal within `epsilon` scales of the centre, with exponential tails."""

    epsilon: float = 1.35

    def loss(self, y: Array, mu: Array) -> Array:
        # Capped, so that gross outliers do not carry the start far from the scale.
        squares = (y - mu) ** 2
        return np.minimum(squares, 100 * np.quantile(squares, 0.75) or np.inf)

    def log_density(self, y: Array, mu: Array, dispersion: Array) -> Array:
        e, scale = self.epsilon, np.sqrt(dispersion)
        area = np.sqrt(2 * np.pi) * erf(e / np.sqrt(2)) + 2 * np.exp(-e * e / 2) / e
        return -np.log(area * scale) - huber(e, (y - mu) / scale)


@dataclass(frozen=True)
class Categorical(Family):
    """Class labels, given one probability for each class."""

    def kind(self, target: Target) -> str:
        return "the probability of the labels y"

    def n_dispersions(self, target: Target) -> int:
        return 0

    def profile(self, target: Target, mu: Array) -> Profile:
        rows = np.einsum(
            "ij,ij->i", target.y, np.log(np.maximum(mu, LEAST_PROBABILITY))
        )
        return Profile(float(target.weights @ rows))


@dataclass(frozen=True)
class UserFamily(Family):
    """A function from targets and predictions to each row's log-likelihood."""

    function: Callable[[Array, Array], Any]

    def kind(self, target: Target) -> str:
        return "the given family's likelihood of y"

    def n_dispersions(self, target: Target) -> int:
        return 0

    def profile(self, target: Target, mu: Array) -> Profile:
        rows = np.asarray(self.function(target.y, mu), dtype=float)
        if rows.shape[:1] != target.counts.shape:
            raise ValueError("A callable family must return one log-likelihood a row.")
        return Profile(target.total(along_rows(target.precision, rows) * rows))


_NAMED: dict[str, Family] = {
    "gaussian": Gaussian(),
    "normal": Gaussian(),
    "poisson": Tweedie(1),
    "gamma": Tweedie(2),
    "inverse_gaussian": Tweedie(3),
    "laplace": AsymmetricLaplace(),
    "huber": Huber(),
    "categorical": Categorical(),
    "binomial": Categorical(),
    "bernoulli": Categorical(),
    "multinomial": Categorical(),
}


def get_family(family: Any) -> Family:
    """Resolve a name, a Tweedie power or a function to a family."""
    if isinstance(family, Family):
        return family
    if isinstance(family, str) and family.lower() in _NAMED:
        return _NAMED[family.lower()]
    if isinstance(family, Real) and (family == 0 or float(family) >= 1):
        return Tweedie(float(family)) if family else Gaussian()
    if callable(family):
        return UserFamily(family)
    raise ValueError(
        f"family must be 'auto', one of {sorted(_NAMED)}, a Tweedie power of 0 or "
        f"at least 1, or a callable (y, prediction); got {family!r}."
    )
