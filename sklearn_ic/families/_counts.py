"""Families of whole numbers, other than the Poisson."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from .._likelihood.overdispersion import fit_negative_binomial, log_count_probability
from .._likelihood.target import Target, along_rows
from .._linalg import Array, Column
from ._base import COUNTS, MIN_PROBABILITY, Family, Profile


@dataclass(frozen=True)
class Bernoulli(Family):
    """A regressor's y of 0 or 1, with ``ln f = y ln mu + (1 - y) ln(1 - mu)``."""

    def kind(self, target: Target) -> str:
        return COUNTS

    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        observed = np.maximum(np.where(target.y > 0, mu, 1 - mu), MIN_PROBABILITY)
        return along_rows(target.precision, mu) * np.log(observed)


class CountFamily(Family):
    """A family of counts, in which any weight multiplies a row's log-likelihood."""

    def kind(self, target: Target) -> str:
        # A Poisson model reads such weights as exposures, and so has other counts.
        return COUNTS + ", raised to their weights" * bool(
            np.any(target.precision != 1)
        )


@dataclass(frozen=True)
class Binomial(CountFamily):
    """y successes in m trials: ``f = C(m, y) p^y (1 - p)^(m - y)`` with ``p = mu / m``.

    m is the target's ``trials``, or else 1.
    """

    def label(self, target: Target) -> str:
        return "binomial"

    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        y, m = target.y, target.n_trials
        p = np.clip(mu / np.maximum(m, 1), MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        rows = target.log_ways + y * np.log(p) + (m - y) * np.log1p(-p)
        return target.precision * rows


@dataclass(frozen=True)
class NegativeBinomial(CountFamily):
    """Counts with the variance ``mu + mu^2 / theta``, whose dispersion is theta."""

    positive = True

    def label(self, target: Target) -> str:
        return "negative binomial"

    def n_dispersions(self, target: Target) -> int:
        return 1

    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        return target.precision * log_count_probability(target.y, mu, dispersion)

    def profile(self, target: Target, mu: Array) -> Profile:
        theta = fit_negative_binomial(target.y, mu, target.weights).theta
        return Profile(target.total(self.log_likelihoods(target, mu, theta)), theta)


@dataclass(frozen=True)
class ZeroInflated(CountFamily):
    """Zero with the probability pi, and otherwise a count of mean ``mu / (1 - pi)``.

    Its dispersion is the pair (pi, theta), with an infinite theta for Poisson counts.

    Parameters
    ----------
    negative_binomial : bool, default=False
        Whether the counts are negative binomial, and not Poisson.
    """

    negative_binomial: bool = False
    positive = True

    def label(self, target: Target) -> str:
        counts = "negative binomial" if self.negative_binomial else "Poisson"
        return f"zero-inflated {counts}"

    def n_dispersions(self, target: Target) -> int:
        return 1 + self.negative_binomial

    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        share, theta = dispersion
        rows = np.log1p(-share) + log_count_probability(
            target.y, mu / (1 - share), theta
        )
        if share:
            rows = np.where(target.y == 0, np.logaddexp(np.log(share), rows), rows)
        return target.precision * rows

    def profile(self, target: Target, mu: Array) -> Profile:
        def pair(values: Array) -> tuple[float, float]:
            return values[0], np.exp(values[1]) if self.negative_binomial else np.inf

        def loss(values: Array) -> float:
            return -target.total(self.log_likelihoods(target, mu, pair(values)))

        size = self.n_dispersions(target)
        bounds = [(0, 1 - 1e-9), (-12, 12)][:size]
        best = minimize(loss, [0.1, 0.0][:size], method="Nelder-Mead", bounds=bounds)
        return Profile(-best.fun, pair(best.x))
