"""The links of GLMs, ``eta = g(mu)``, under R's names."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from .._linalg import Array

_Map = Callable[[Array], Array]


class Link(NamedTuple):
    """g, its inverse, and the slope ``d mu / d eta`` as a function of eta and mu."""

    eta: _Map
    mean: _Map
    slope: Callable[[Array, Array], Array]


def _exp(eta: Array) -> Array:
    return np.exp(np.clip(eta, -300, 300))


def _of_probability(
    eta: _Map, mean: _Map, slope: Callable[[Array, Array], Array]
) -> Link:
    """Keep means from 0 and 1, and slopes from 0, so that working weights exist."""
    least = float(np.finfo(float).eps)
    return Link(
        eta,
        lambda values: np.clip(mean(values), least, 1 - least),
        lambda values, mu: np.maximum(slope(values, mu), least),
    )


LINKS = {
    "identity": Link(lambda mu: mu, lambda eta: eta, lambda eta, mu: np.ones_like(eta)),
    "log": Link(np.log, _exp, lambda eta, mu: mu),
    "inverse": Link(np.reciprocal, np.reciprocal, lambda eta, mu: -mu * mu),
    # The sign makes a negative eta a negative mean, which is then refused.
    "sqrt": Link(np.sqrt, lambda eta: eta * abs(eta), lambda eta, mu: 2 * abs(eta)),
    "logit": _of_probability(logit, expit, lambda eta, mu: mu * (1 - mu)),
    "probit": _of_probability(
        ndtri, ndtr, lambda eta, mu: np.exp(-eta * eta / 2) / np.sqrt(2 * np.pi)
    ),
    "cloglog": _of_probability(
        lambda mu: np.log(-np.log1p(-mu)),
        lambda eta: -np.expm1(-_exp(eta)),
        lambda eta, mu: _exp(eta - _exp(eta)),
    ),
    "cauchit": _of_probability(
        lambda mu: np.tan(np.pi * (mu - 0.5)),
        lambda eta: 0.5 + np.arctan(eta) / np.pi,
        lambda eta, mu: 1 / (np.pi * (1 + eta * eta)),
    ),
}
