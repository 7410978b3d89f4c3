"""Intervals for the mean or a new value of y, from one linear model or a weighted mix.

Each model gives each row a distribution. The limits are the quantiles of their mixture,
which for the mean is the model-averaged tail area interval of Turek and Fletcher (2012).
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betainc, gammainc, gammaincinv, stdtr
from sklearn.base import is_classifier

from .._fit.target_transform import apply
from .._likelihood.links import LINKS
from .._linalg import Array, Column
from ..families import Binomial, CountFamily, Gaussian, Tweedie
from .linear import LinearModel, Predictor
from .quantiles import NORMAL_DF, ArrayMap, check_level, mixture_quantile, t_quantile
from .uncertainty import interval_df
from .variances import MAX_COVARIANCE

#: A model's distribution is taken to lie between these quantiles.
_TAIL = 1e-7


class _Continuous:
    """The distribution of ``to_y(z)`` for a monotone map, given that of z."""

    def __init__(
        self,
        cdf: ArrayMap,
        quantile: Callable[[float], Array],
        to_z: ArrayMap,
        to_y: ArrayMap,
    ) -> None:
        self._cdf, self._quantile, self._to_z, self._to_y = cdf, quantile, to_z, to_y
        self._rises = to_y(quantile(0.6)) >= to_y(quantile(0.4))

    def quantile(self, q: float) -> Array:
        return self._to_y(
            np.where(self._rises, self._quantile(q), self._quantile(1 - q))
        )

    @cached_property
    def _range(self) -> tuple[Array, Array]:
        return self.quantile(_TAIL), self.quantile(1 - _TAIL)

    def cdf(self, y: Array) -> Array:
        # Another model's limit may lie outside the domain of this one's map.
        below = self._cdf(
            self._to_z(np.fmin(np.fmax(y, self._range[0]), self._range[1]))
        )
        return np.where(self._rises, below, 1 - below)


class _Discrete(NamedTuple):
    cdf: ArrayMap
    mean: Array
    variance: Array


def _student(
    centre: Array, variance: Array, df: float, to_z: ArrayMap, to_y: ArrayMap
) -> _Continuous:
    scale = np.sqrt(variance) + 1e-300
    return _Continuous(
        lambda z: stdtr(min(df, NORMAL_DF), (z - centre) / scale),
        lambda q: centre + scale * t_quantile(df, q),
        to_z,
        to_y,
    )


def _target_maps(model: LinearModel) -> tuple[ArrayMap, ArrayMap]:
    return (
        partial(apply, [t.transform for t in model.transformers]),
        partial(apply, [t.inverse_transform for t in model.transformers[::-1]]),
    )


def _of_mean(model: LinearModel, at: Predictor) -> _Continuous:
    """Wald's, on the scale of the link."""
    link, (forward, inverse) = LINKS[model.link], _target_maps(model)
    family = model.family
    least = 0 if family.positive or family == Binomial() else -np.inf

    def to_y(eta: Array) -> Array:
        if model.link == "inverse":  # where eta changes sign, the mean is unbounded
            eta = np.where(eta * at.eta > 0, eta, np.copysign(1e-300, at.eta))
        most = 1 if family == Binomial() else np.inf
        return inverse(at.factor * np.clip(link.mean(eta), least, most))

    def to_eta(y: Array) -> Array:
        return link.eta(forward(y) / at.factor)

    return _student(at.eta, at.variance, interval_df(model.known), to_eta, to_y)


def _of_new_value(model: LinearModel, at: Predictor) -> _Continuous | _Discrete:
    """The family's shape, with the variance of y plus that of its estimated mean."""
    family, phi, link = model.family, model.known["dispersion"], LINKS[model.link]
    mean = link.mean(at.eta)
    of_mean = link.slope(at.eta, mean) ** 2 * at.variance
    if family == Gaussian():
        df = interval_df(model.known)
        return _student(mean, phi + of_mean, df, *_target_maps(model))
    if is_classifier(model.model):
        raise ValueError(
            "A label has no prediction interval. For the limits of the probability of the "
            "second class, pass kind='confidence'."
        )
    is_count = isinstance(family, CountFamily) or "overdispersion" in model.known
    if not is_count and family in (Tweedie(1), Tweedie(2)):
        variance = phi * family.variance(mean) + of_mean
        shape, scale = mean**2 / variance, variance / mean
        return _Continuous(
            lambda z: gammainc(shape, z / scale),
            lambda q: scale * gammaincinv(shape, q),
            *_target_maps(model),
        )
    if not is_count or model.transformers:
        raise ValueError(
            "Prediction intervals need normal or gamma errors, or untransformed counts. "
            "For the limits of the mean, pass kind='confidence'."
        )
    if family == Binomial():
        return _successes(mean, of_mean, phi, at.factor)
    return _counts(mean, phi * (mean + mean**2 / at.theta) + of_mean, at.zero_share)


def _counts(mean: Array, variance: Array, zero_share: float) -> _Discrete:
    """The negative binomial of these moments, and any extra zeros."""
    size = mean / np.maximum(variance / mean - 1, 1e-7)

    def cdf(y: Array) -> Array:
        return 1 - (1 - zero_share) * betainc(y + 1, size, mean / (size + mean))

    return _Discrete(cdf, mean, variance)


def _successes(p: Array, of_p: Array, phi: float, trials: Column) -> _Discrete:
    """With c times the binomial variance, y / c is taken as binomial of trials / c."""
    c = np.clip(phi + (trials - 1) * of_p / (p * (1 - p)), 1, trials)

    def cdf(y: Array) -> Array:
        k = (np.minimum(y, trials - 1) + 0.5) / c - 0.5
        return np.where(y < trials, betainc(trials / c - k, k + 1, 1 - p), 1.0)

    return _Discrete(cdf, trials * p, c * trials * p * (1 - p))


def _continuous_quantile(
    parts: Sequence[_Continuous], cdf: ArrayMap, q: float
) -> Array:
    return mixture_quantile(np.array([part.quantile(q) for part in parts]), cdf, q)


def _discrete_quantile(parts: Sequence[_Discrete], cdf: ArrayMap, q: float) -> Array:
    """The least count at which the cdf reaches q. Cantelli's inequality bounds it."""
    bounds = [part.mean + np.sqrt(part.variance / (1 - q)) for part in parts]
    high = np.ceil(np.minimum(np.max(bounds, axis=0), 2.0**52))
    low = np.full(len(high), -1.0)
    while np.any(high - low > 1):
        middle = np.floor((low + high + 1) / 2)
        is_below = (cdf(middle) < q) & (middle < high)
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return high


def limits(
    models: Sequence[LinearModel], weights: Array, X: Any, level: float, kind: str
) -> tuple[Array, Array]:
    check_level(level)
    if kind not in ("prediction", "confidence"):
        raise ValueError(f"kind must be 'prediction' or 'confidence'; got {kind!r}.")
    for model in models:
        if not np.isfinite(model.known.get("root", np.nan)).all():
            raise ValueError(
                "Intervals need the covariance of the coefficients, which is kept for least "
                f"squares, GLMs and two-class logistic regression with one output, at most "
                f"{MAX_COVARIANCE} coefficients and some residual degrees of freedom. "
                f"This {type(model.model).__name__} has none."
            )
    distribution = _of_new_value if kind == "prediction" else _of_mean
    predictors = [model.predictor(X) for model in models]
    with np.errstate(all="ignore"):  # far in a tail, a link or a transform can overflow
        parts: list[Any] = list(map(distribution, models, predictors, strict=True))
        if len(set(map(type, parts))) > 1:
            raise ValueError(
                "Some members predict counts and others real values, so they have no common "
                "prediction interval. For the limits of the mean, pass kind='confidence'."
            )

        def cdf(y: Array) -> Array:
            return weights @ np.array([part.cdf(y) for part in parts])

        is_discrete = isinstance(parts[0], _Discrete)
        quantile = _discrete_quantile if is_discrete else _continuous_quantile
        return quantile(parts, cdf, (1 - level) / 2), quantile(
            parts, cdf, (1 + level) / 2
        )
