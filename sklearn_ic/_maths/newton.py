"""A ridge-penalised GLM with one output: its optimum, and its standard errors."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from . import Array
from .hat import pseudo_inverse, with_constant
from .tweedie import unit_deviance

_MOST_STEPS = 60


class GLM(NamedTuple):
    """Minimise ``sum weight * deviance / 2 + ridge |coef|^2 / 2``."""

    y: Array
    weights: Array
    link: str
    power: float
    ridge: float
    #: False if the estimator also has an L1 term or another constraint.
    is_whole_story: bool = True

    def moments(self, eta: Array) -> tuple[Array, Array, Array]:
        """The mean, its slope in eta, and the variance function."""
        if self.link == "logit":
            variance = np.maximum(expit(eta) * expit(-eta), 1e-300)
            return expit(eta), variance, variance
        mean = np.exp(eta.clip(-300, 300)) if self.link == "log" else eta
        return (
            mean,
            mean if self.link == "log" else np.ones_like(eta),
            np.abs(mean) ** self.power,
        )

    def deviance(self, eta: Array) -> float:
        if self.link == "logit":
            return 2 * self.weights @ np.logaddexp(0, (1 - 2 * self.y) * eta)
        return float(
            self.weights @ unit_deviance(self.y, self.moments(eta)[0], self.power)
        )


def _augmented(X: Array, glm: GLM, intercept: bool) -> tuple[Array, Array, Array]:
    """Centred columns with any constant last, their penalties, and the means."""
    mean = np.average(X, axis=0, weights=glm.weights) * intercept
    A = with_constant(X - mean) if intercept else X
    return A, glm.ridge * (np.arange(A.shape[1]) < X.shape[1]), mean


def fit_glm(
    X: Array, glm: GLM, intercept: bool, start: Array | None
) -> tuple[Array, float, Array, int]:
    """Return coefficients, intercept, linear predictor and the steps taken.

    `start` is the linear predictor of a similar model.
    """
    A, penalty, mean = _augmented(X, glm, intercept)

    def objective(theta: Array) -> float:
        return glm.deviance(A @ theta) + penalty @ theta**2

    def scoring_step(eta: Array) -> Array:
        mu, slope, variance = glm.moments(eta)
        pull = glm.weights * slope / variance
        information = (A.T * (pull * slope)) @ A + np.diag(penalty)
        return pseudo_inverse(information)[0] @ (
            A.T @ (pull * (slope * eta + glm.y - mu))
        )

    theta = np.zeros(A.shape[1])
    if intercept and glm.link == "log":
        theta[-1] = np.log(np.average(glm.y, weights=glm.weights))
    if start is not None:
        theta = min(theta, scoring_step(start), key=objective)
    value, steps, gain = objective(theta), 0, np.inf
    while steps < _MOST_STEPS and gain > 1e-13 * (value + 1):
        move = scoring_step(A @ theta) - theta
        for _ in range(30):
            gain = value - objective(theta + move)
            if gain >= -1e-13 * (value + 1):
                theta, value = theta + move, value - gain
                break
            move /= 2
        steps += 1
    coef = theta[: X.shape[1]]
    return coef, theta[-1] * intercept - mean @ coef, A @ theta, steps


def fisher_information(
    X: Array, glm: GLM, intercept: bool, eta: Array
) -> tuple[Array, Array]:
    """The information of the centred columns with any constant last, and the means."""
    A, _, mean = _augmented(X, glm, intercept)
    _, slope, variance = glm.moments(eta)
    return (A.T * (glm.weights * slope**2 / variance)) @ A, mean


def coefficient_variances(
    information: Array,
    mean: Array,
    glm: GLM,
    eta: Array,
    n_obs: float,
    has_dispersion: bool,
) -> tuple[Array, float]:
    """The sampling variances of the coefficients and of the intercept.

    They are ``phi (I + P)^-1 I (I + P)^-1`` for information I and penalty P, with
    Pearson's statistic per residual degree of freedom as phi.
    """
    p = len(mean)
    bread, _ = pseudo_inverse(
        information + np.diag(glm.ridge * (np.arange(len(information)) < p))
    )
    covariance = bread @ information @ bread
    if has_dispersion:
        mu, _, variance = glm.moments(eta)
        room = n_obs - np.sum(bread * information)
        pearson = glm.weights @ ((glm.y - mu) ** 2 / variance)
        covariance *= pearson / room if room > 1e-6 else np.nan
    origin = np.append(-mean, 1.0)
    return covariance.diagonal()[:p], origin @ covariance @ origin if len(
        information
    ) > p else 0.0
