"""Families with a density and a dispersion. The Poisson is Tweedie's at power 1."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import erf, huber

from .._likelihood import tweedie
from .._likelihood.overdispersion import log_count_probability
from .._likelihood.target import VARIANCE_FLOOR, Target, along_rows
from .._linalg import Array, Column
from ._base import COUNTS, DENSITY, Family, Profile


class DispersionFamily(Family):
    """A family with a density and one dispersion for each output."""

    @abstractmethod
    def log_density(self, y: Array, mu: Array, dispersion: Column) -> Array:
        """Return ``ln f(y; mu, phi)`` for each element."""

    @abstractmethod
    def loss(self, y: Array, mu: Array) -> Array:
        """Return each element's misfit, whose mean is near the best dispersion."""

    def n_dispersions(self, target: Target) -> int:
        return target.n_outputs

    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        precision = along_rows(target.precision, mu)
        return self.log_density(target.y, mu, dispersion / precision)

    def profile(self, target: Target, mu: Array) -> Profile:
        if mu.ndim == 2:
            parts = [
                self.profile(replace(target, y=y), column)
                for y, column in zip(target.y.T, mu.T, strict=True)
            ]
            values, dispersions, floored = zip(*parts, strict=True)
            return Profile(sum(values), np.array(dispersions), all(floored))

        def mean_loss(centre: Array) -> float:
            losses = target.precision * self.loss(target.y, centre)
            return target.total(losses) / target.n_obs

        def deviance(log_dispersion: float) -> float:
            rows = self.log_likelihoods(target, mu, np.exp(log_dispersion))
            return -2 * target.total(rows)

        start = mean_loss(mu)
        null = np.full_like(mu, target.mean or 1.0)
        floor = VARIANCE_FLOOR * mean_loss(null) + 1e-280
        if start <= floor:
            mu = np.where(target.y == 0, mu, target.y)
            return Profile(-deviance(np.log(floor)) / 2, floor, True)
        best = minimize_scalar(
            deviance, bounds=np.log(start) + np.array([-8, 8]), options={"xatol": 1e-6}
        )
        return Profile(-best.fun / 2, np.exp(best.x))


class ExponentialFamily(DispersionFamily):
    """The family of a GLM, with ``V(mu) = mu^power`` and the unit deviance as loss."""

    power: float

    def variance(self, mu: Array) -> Array:
        return np.abs(mu) ** self.power

    def working_weights(self, mu: Array, link: str) -> Array:
        """Return Fisher's ``(d mu / d eta)^2 / V(mu)`` for the "log" or "identity" link."""
        return np.abs(mu) ** (2 * (link == "log") - self.power)

    def deviance(self, target: Target, mu: Array) -> float:
        return target.total(along_rows(target.precision, mu) * self.loss(target.y, mu))


@dataclass(frozen=True)
class Gaussian(ExponentialFamily):
    """Normal errors, ``ln f = -(ln(2 pi phi) + (y - mu)^2 / phi) / 2``.

    Several outputs share a full covariance in the training likelihood. On held-out
    rows each has a variance of its own: a covariance fitted to the same residuals
    would reward predictions whose errors are merely collinear.
    """

    power = 0

    def label(self, target: Target) -> str:
        return "normal (Gaussian)"

    def n_dispersions(self, target: Target) -> int:
        return target.n_outputs * (target.n_outputs + 1) // 2

    def loss(self, y: Array, mu: Array) -> Array:
        return (y - mu) ** 2

    def log_density(self, y: Array, mu: Array, dispersion: Column) -> Array:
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
        floored = np.maximum(relative, VARIANCE_FLOOR) * target.spread
        log_determinant = np.log(floored).sum(-1)
        constant = target.n_obs * (1 + np.log(2 * np.pi)) - target.log_precision
        value = -0.5 * (target.n_obs * log_determinant + target.n_outputs * constant)
        return Profile(value, variance, relative.min(-1) <= VARIANCE_FLOOR)

    def holdout_deviances(self, target: Target, mu: Array) -> Array:
        precision = along_rows(target.precision, mu)
        squares = precision * self.loss(target.y, mu)
        variance = target.counts @ squares / target.n_obs
        floored = np.maximum(variance, VARIANCE_FLOOR * target.spread)
        # Below the floor, errors are round-off and must not break ties.
        rows = np.where(variance < floored, 1.0, squares / floored)
        rows += np.log(2 * np.pi * floored) - np.log(precision)
        return rows.reshape(len(rows), -1).sum(axis=1)


@dataclass(frozen=True)
class Tweedie(ExponentialFamily):
    """Variance ``phi mu^power``: Poisson at 1, gamma at 2, inverse Gaussian at 3.

    The density is ``f(y; y, phi) exp(-d(y, mu) / (2 phi))`` with the unit deviance d.
    Counts at power 1 have ``phi = 1``; other values get a free dispersion there,
    since no Poisson probability of them exists.

    Parameters
    ----------
    power : float
        At least 1.
    """

    power: float
    positive = True

    def is_poisson(self, target: Target) -> bool:
        return self.power == 1 and target.is_count

    def label(self, target: Target) -> str:
        if self.is_poisson(target):
            return "Poisson"
        names = {
            1.0: "Poisson, extended to real values",
            2.0: "gamma",
            3.0: "inverse Gaussian",
        }
        return names.get(self.power, f"Tweedie with power {self.power:g}")

    def kind(self, target: Target) -> str:
        if self.is_poisson(target):
            return COUNTS
        return f"{DENSITY} with a probability at zero" if target.has_zeros else DENSITY

    def n_dispersions(self, target: Target) -> int:
        return 0 if self.is_poisson(target) else target.n_outputs

    def loss(self, y: Array, mu: Array) -> Array:
        return tweedie.unit_deviance(y, mu, self.power)

    def log_density(self, y: Array, mu: Array, dispersion: Column) -> Array:
        saturated = tweedie.log_saturated(y, dispersion, self.power)
        if self.power == 1:
            saturated += (y == 0) * tweedie.log_share_at_zero(mu / dispersion)
        return saturated - self.loss(y, mu) / (2 * dispersion)

    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        if not self.is_poisson(target):
            return super().log_likelihoods(target, mu, dispersion)
        exposure = along_rows(target.precision, mu)
        return log_count_probability(np.round(exposure * target.y), exposure * mu)

    def profile(self, target: Target, mu: Array) -> Profile:
        used = target.counts > 0
        least = target.y[used].min()
        if least < 0 or (least == 0 and self.power >= 2):
            raise ValueError(
                f"y holds {'negative values' if least else 'zeros'}, which the "
                f"family with variance power {self.power:g} cannot produce."
            )
        if not self.admits(mu[used]):
            raise ValueError(
                "The model predicts a mean of zero or less, which the family with "
                f"variance power {self.power:g} does not allow."
            )
        if self.is_poisson(target):
            return Family.profile(self, target, mu)
        return super().profile(target, mu)


@dataclass(frozen=True)
class AsymmetricLaplace(DispersionFamily):
    """``ln f = ln(q (1 - q) / phi) - (y - mu) (q - [y < mu]) / phi``.

    Its maximum-likelihood centre is the quantile q.

    Parameters
    ----------
    quantile : float, default=0.5
        q. One half gives the Laplace density, which goes with the absolute error.
    """

    quantile: float = 0.5

    def label(self, target: Target) -> str:
        q = self.quantile
        return "Laplace" if q == 0.5 else f"asymmetric Laplace at the quantile {q:g}"

    def loss(self, y: Array, mu: Array) -> Array:
        return (y - mu) * (self.quantile - (y < mu))

    def log_density(self, y: Array, mu: Array, dispersion: Column) -> Array:
        height = self.quantile * (1 - self.quantile) / dispersion
        return np.log(height) - self.loss(y, mu) / dispersion


@dataclass(frozen=True)
class Huber(DispersionFamily):
    """``f`` proportional to ``exp(-huber(epsilon, (y - mu) / sqrt(phi)))``.

    Parameters
    ----------
    epsilon : float, default=1.35
        The density is normal within this many scales, with exponential tails.
    """

    epsilon: float = 1.35

    def loss(self, y: Array, mu: Array) -> Array:
        # Capped, so that gross outliers do not carry the start far from the scale.
        squares = (y - mu) ** 2
        return np.minimum(squares, 100 * np.quantile(squares, 0.75) or np.inf)

    def log_density(self, y: Array, mu: Array, dispersion: Column) -> Array:
        e, scale = self.epsilon, np.sqrt(dispersion)
        area = np.sqrt(2 * np.pi) * erf(e / np.sqrt(2)) + 2 * np.exp(-e * e / 2) / e
        return -np.log(area * scale) - huber(e, (y - mu) / scale)


@dataclass(frozen=True)
class BestOf(Family):
    """Whichever of several families gives the rows the greatest likelihood.

    It judges held-out rows when one regressor is tried with several losses.

    Parameters
    ----------
    families : tuple of Family
        Densities with one dispersion for each output.
    """

    families: tuple[Family, ...]

    def n_dispersions(self, target: Target) -> int:
        return target.n_outputs

    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        rows = (-family.holdout_deviances(target, mu) / 2 for family in self.families)
        return max(rows, key=target.total)
