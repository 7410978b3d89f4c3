"""The optimum of a GLM or a multinomial regression under a ridge penalty."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._likelihood.calibration import softmax
from .._likelihood.target import Target
from .._linalg import Array, multinomial
from .._linalg.hat import generalised_inverse, with_constant
from .glm import GLM, Coefficients

_MAX_STEPS = 100
#: The search ends when a step would lower the objective by less than this share.
_TOLERANCE = 1e-11
#: Round-off can end it sooner, but not above this share.
_ROUND_OFF = 1e-8


class Multinomial(NamedTuple):
    """The deviance of class labels, as a function of scores eta of shape (n, K)."""

    target: Target
    weights: Array

    def deviance_and_score(self, eta: Array) -> tuple[float, Array]:
        p, y = softmax(eta, self.target), self.target.y
        deviance = -2 * self.weights @ np.log(np.einsum("ij,ij->i", p, y))
        return deviance, self.weights[:, None] * (y - p)

    def information(self, A: Array, eta: Array) -> Array:
        active = np.ones((eta.shape[1], A.shape[1]), bool)
        return multinomial.information(
            A, softmax(eta, self.target), self.weights, active
        )


class Newton:
    """Minimises ``deviance + ridge |coef|^2`` by Fisher scoring with step halving.

    Each solution starts from the last. The information matrix is kept for as long as each
    step cuts the distance from the optimum tenfold, so most steps cost only ``O(n p)``.
    """

    def __init__(
        self,
        X: Array,
        loss: GLM | Multinomial,
        intercept: bool,
        start: Array | None = None,
    ) -> None:
        """`start` holds coefficients to begin from, for a model with no intercept."""
        self.loss, self.intercept = loss, intercept
        self.mean = loss.weights @ X / loss.weights.sum() * intercept
        self.A = with_constant(X) if intercept else X
        if intercept:
            self.A -= np.append(self.mean, 0)
        scores = loss.target.y.shape[1:] if isinstance(loss, Multinomial) else ()
        theta = np.zeros((*scores, self.A.shape[1]))
        self.is_intercept = np.zeros(theta.shape, bool)
        self.is_intercept[..., X.shape[1] :] = True
        if start is not None:
            theta = start
        elif isinstance(loss, GLM) and loss.link == "log":
            theta[self.is_intercept] = np.log(np.average(loss.y, weights=loss.weights))
        self._information: Array | None = None
        #: The best point so far. Its deviance is infinite if a mean is out of range.
        self.at = self._evaluate(theta)
        #: Of the last solution.
        self.is_converged = False

    def _evaluate(self, theta: Array) -> _Point:
        eta = self.A @ theta.T
        deviance, score = self.loss.deviance_and_score(eta)
        return _Point(theta, eta, deviance, score.T @ self.A)

    def _solver(self, penalty: Array) -> Callable[[Array], Array]:
        if self._information is None:
            self._information = self.loss.information(self.A, self.at.eta)
        curvature = self._information + np.diag(penalty.ravel())
        if isinstance(self.loss, Multinomial):
            inverse, _ = multinomial.softmax_inverse(
                curvature, self.is_intercept.ravel()
            )
        else:
            inverse, _ = generalised_inverse(curvature)
        return lambda score: (inverse @ score.ravel()).reshape(score.shape)

    def start_near(self, eta: Array, ridge: float) -> None:
        """Take one scoring step from the linear predictor of a similar GLM, if it helps."""
        assert isinstance(self.loss, GLM)
        penalty, working = ridge * ~self.is_intercept, self.loss.working_weights(eta)
        self._information = self.loss.information(self.A, eta)
        right = (working * eta + self.loss.deviance_and_score(eta)[1]) @ self.A
        near = self._evaluate(self._solver(penalty)(right))
        if near.objective(penalty) < self.at.objective(penalty):
            self.at = near
        else:
            self._information = None

    def solve(self, ridge: float) -> Coefficients:
        penalty = ridge * ~self.is_intercept
        solver, last_gain = self._solver(penalty), np.inf
        for _ in range(_MAX_STEPS):
            at, value = self.at, self.at.objective(penalty)
            score = at.score - penalty * at.theta
            move = solver(score)
            gain = np.vdot(move, score)
            self.is_converged = bool(gain <= _ROUND_OFF * (value + 1))
            if not gain > _TOLERANCE * (value + 1):
                return self._coefficients(at.theta + move)
            if gain > 0.01 * last_gain:
                self._information = None
                solver = self._solver(penalty)
                move = solver(score)
                gain = np.vdot(move, score)
            last_gain = float(gain)
            trials = (self._evaluate(at.theta + move / 2**i) for i in range(30))
            self.at = next((t for t in trials if t.objective(penalty) < value), at)
            if self.at is at:
                break
        return self._coefficients(self.at.theta)

    def _coefficients(self, theta: Array) -> Coefficients:
        coef = theta[..., : len(self.mean)]
        return Coefficients(coef, theta[..., -1] * self.intercept - coef @ self.mean)


class _Point(NamedTuple):
    #: The coefficients of A, with any intercept last: (columns,) or (K, columns).
    theta: Array
    eta: Array
    deviance: float
    #: Minus half the deviance's gradient, shaped as theta.
    score: Array

    def objective(self, penalty: Array) -> float:
        return self.deviance + np.vdot(penalty, self.theta**2)


def fit_glm(X: Array, glm: GLM, intercept: bool, start: Array | None) -> Coefficients:
    """The optimum, sought from the linear predictor `start` of a similar model."""
    newton = Newton(X, glm, intercept)
    if start is not None:
        newton.start_near(start, glm.ridge)
    return newton.solve(glm.ridge)
