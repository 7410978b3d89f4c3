"""Normal, Poisson, binomial, gamma and negative binomial regression."""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
lazy from statsmodels.genmod import families
lazy from statsmodels.genmod.generalized_linear_model import GLM as Model

from .._fit.description import Description
from .._fit.glm import GLM
from .._fit.leverage import checked_leverage
from .._fit.newton import Newton
from .._fit.separation import is_separated
from .._fit.status import OK, Flag
from .._likelihood.links import LINKS
from .._likelihood.overdispersion import fit_negative_binomial, gain_over_binomial
from .._likelihood.variance_functions import (
    BinomialVariance,
    NegativeBinomialVariance,
    VarianceFunction,
)
from .._linalg import Array
from .._linalg.design import Design
from .._linalg.hat import generalised_inverse, linear_hat
from ..families import Binomial, ExponentialFamily, Gaussian, Tweedie
from .likelihood import Likelihood, Optimum

_SEPARATED = Flag(
    "separated",
    "Some rows are predicted with certainty, as when a level has only zeros, so the "
    "likelihood has no maximum and some coefficients are arbitrary in size.",
)
_ON_EDGE = Flag(
    "boundary",
    "A fitted mean is on the edge of its range, where the fit may stop short of the maximum "
    "and the standard errors do not hold. The family's default link avoids that.",
)
_MAX_ALTERNATIONS = 50
_STATSMODELS_LINKS = {
    "identity": "Identity", "log": "Log", "inverse": "InversePower", "sqrt": "Sqrt",
    "logit": "Logit", "probit": "Probit", "cloglog": "CLogLog", "cauchit": "Cauchy",
}  # fmt: skip

#: From the columns, a GLM and the linear predictor of a similar one, to its optimum.
_Solver = Callable[[Array, GLM, Array | None], Optimum]


class GeneralisedLinear(Likelihood):
    """``g(mu) = eta + offset``, with a variance that is a known function of mu."""

    has_shortcut = True

    def _variance_function(self, theta: float) -> VarianceFunction:
        assert isinstance(self.family, ExponentialFamily)
        return self.family

    @property
    def _has_edge(self) -> bool:
        """Whether a finite linear predictor can give a mean that the family does not allow."""
        if self.family == Binomial():
            return self.link in ("log", "identity")
        return self.family.positive and self.link != "log"

    def glm(self, theta: float = np.inf) -> GLM:
        """For successes, of their share of the trials."""
        return GLM(
            self.target.y / self.target.n_trials,
            self.target.weights * self.target.n_trials,
            self.link,
            self._variance_function(theta),
            offset=self.rows.offset,
        )

    @cached_property
    def _constant(self) -> Array:
        """The linear predictor of about the mean of y, at which a search starts."""
        glm, offset = self.glm(), self.rows.offset
        mean = np.average(glm.y, weights=glm.weights) or 1e-8
        if self.link == "log":
            top = offset.max()
            shift = top + np.log(np.average(np.exp(offset - top), weights=glm.weights))
        else:
            shift = np.average(offset, weights=glm.weights)
        is_certain = self.family == Binomial() and mean == 1
        with np.errstate(invalid="ignore"):
            return (
                LINKS[self.link].eta(np.full(len(offset), mean - 1e-8 * is_certain))
                - shift
            )

    @cached_property
    def _weight_scale(self) -> float:
        """Makes the constant's deviance at least n, so that tolerances ignore y's unit."""
        deviance = self.glm().deviance_and_score(self._constant)[0]
        return max(len(self._constant) / deviance, 1.0) if deviance > 0 else 1.0

    def _by_newton(self, A: Array, glm: GLM, near: Array | None) -> Optimum:
        newton = Newton(A, glm, False, start=self.coefficients(A, self._constant))
        if near is not None:
            newton.start_near(near, 0.0)
        if not np.isfinite(newton.at.deviance):
            raise ValueError(
                f"With the {self.link} link, no starting values give every row a valid "
                "mean. Use another link, or keep the intercept."
            )
        coef = newton.solve(0.0).coef  # one unchecked step past the last point
        return Optimum(
            newton.at.eta if self._has_edge else A @ coef, newton.is_converged
        )

    def _by_statsmodels(self, A: Array, glm: GLM, near: Array | None) -> Optimum:

        link = getattr(families.links, _STATSMODELS_LINKS[self.link])()
        start = None if near is None else self.coefficients(A, near)
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # the statuses say what these would
            family = _statsmodels_family(glm.family, families, link)
            model = Model(glm.y, A, family, glm.offset, var_weights=glm.weights)
            try:
                result = model.fit(start, scale=1.0, atol=1e-11, rtol=1e-12)
                eta, is_converged = A @ result.params, result.converged
            except ValueError:
                is_converged = False
        if is_converged and np.isfinite(glm.deviance_and_score(eta)[0]):
            return Optimum(eta)
        # Its iterations take whole steps, which can diverge or leave the range of the mean.
        return self._by_newton(A, glm, near)

    def _solved(
        self, A: Array, theta: float, near: Array | None, by: _Solver
    ) -> Optimum:
        glm = self.glm(theta)
        if self.link == "identity" and self.family == Gaussian():
            return Optimum(A @ self.coefficients(A, glm.y - glm.offset))
        glm = glm._replace(weights=glm.weights * self._weight_scale)
        optimum = (by if A.shape[1] else self._by_newton)(A, glm, near)
        if not self._has_edge:
            return optimum
        # Round-off must not carry a mean that is on the edge of its range across it.
        inward = A @ self.coefficients(A, self._constant) - optimum.eta
        return optimum._replace(eta=optimum.eta + 1e-11 * inward)

    def _maximise(self, A: Array, near: Optimum | None, by: _Solver) -> Optimum:
        return self._solved(A, np.inf, near.eta if near else None, by)

    def maximise(self, A: Array) -> Optimum:
        return self._maximise(A, None, self._by_statsmodels)

    def maximise_near(self, A: Array, near: Optimum | None) -> Optimum:
        # A search for counts can end on an edge, at a point that depends on its start.
        if self._has_edge and self.family != Tweedie(2):
            return self.maximise(A)
        optimum = self._maximise(A, near, self._by_newton)
        return optimum if optimum.is_converged else self.maximise(A)

    def covariance(self, A: Array, optimum: Optimum) -> Array:
        information = self.glm(optimum.theta).information(A, optimum.eta)
        return generalised_inverse(information, tolerance=0.0)[0]

    def _probability_at_edge(self, y: Array, mean: Array) -> Array | None:
        """That of each y that is as low or as high as it can be; 0 for the others."""
        return np.where(y == 0, np.exp(-mean), 0.0) if self.family.positive else None

    def _describe(self, A: Array, optimum: Optimum) -> Description:
        glm, eta, target = self.glm(optimum.theta), optimum.eta, self.target
        mean, slope, _ = glm.moments(eta)

        def leverage() -> Array:
            """Per unit of sample weight."""
            working = glm.working_weights(eta)
            influence = linear_hat(Design(A, working, False), 0.0).influence
            assert influence is not None
            return (
                influence() * working / np.where(target.weights > 0, target.weights, 1)
            )

        def holdout() -> Array | None:
            h = checked_leverage(leverage() * target.precision, is_exact=False)
            if h is None:
                return None
            stepped = glm.moments(eta - h / (1 - h) * (glm.y - mean) / slope)[0]
            is_valid = glm.family is not None and glm.family.admits(stepped)
            return stepped * self.target.n_trials if is_valid else None

        described = Description(
            prediction=mean * self.target.n_trials, holdout_method="one_step"
        )
        # A family's own holdout step is on the scale of its usual link.
        usual_link = "log" if self.family.positive else "identity"
        if isinstance(self.family, ExponentialFamily) and self.link == usual_link:
            described.leverage = leverage
            described.holdout_method = (
                "exact" if usual_link == "identity" else "one_step"
            )
        else:
            described.holdout = holdout
        described.statistics = {
            "deviance": lambda: glm.deviance_and_score(eta)[0],
            "pearson": lambda: glm.pearson(eta),
        }
        if isinstance(self.family, Tweedie) and self.family.is_poisson(target):
            described.default_criterion = "qaicc"
        described.flag = self._flag(A, glm, eta, mean)
        return described

    def _flag(self, A: Array, glm: GLM, eta: Array, mean: Array) -> Flag:
        at_edge = self._probability_at_edge(glm.y, mean)
        if at_edge is None or at_edge.max() < 0.99:
            return OK
        # The solvers' tolerances are relative to the deviance.
        margin = np.clip(1e-10 * glm.deviance_and_score(eta)[0], 1e-6, 0.01)
        if is_separated(A, self.target.weights, False, at_edge, margin):
            return _SEPARATED
        return _ON_EDGE if self._has_edge and at_edge.max() > 1 - margin else OK


class BinomialRegression(GeneralisedLinear):
    def _variance_function(self, theta: float) -> VarianceFunction:
        return BinomialVariance()

    def _probability_at_edge(self, y: Array, mean: Array) -> Array:
        return ((y == 0) * (1 - mean) + (y == 1) * mean) ** self.target.n_trials

    def _describe(self, A: Array, optimum: Optimum) -> Description:
        described, target = super()._describe(A, optimum), self.target
        if np.max(target.n_trials) > 1:  # one trial a row cannot be overdispersed
            p = described.prediction / target.n_trials
            described.default_criterion = "qaicc"
            described.statistics = {
                **described.statistics,
                "overdispersion_gain": lambda: gain_over_binomial(
                    target.y, target.n_trials, p, target.weights
                ),
            }
        return described


class NegativeBinomialRegression(GeneralisedLinear):
    """Alternates between the coefficients and theta, as R's ``glm.nb`` does."""

    def _variance_function(self, theta: float) -> VarianceFunction:
        return Tweedie(1) if np.isinf(theta) else NegativeBinomialVariance(theta)

    def _maximise(self, A: Array, near: Optimum | None, by: _Solver) -> Optimum:
        eta, theta = (near.eta, near.theta) if near else (None, np.inf)
        y, weights = self.target.y, self.target.weights
        for _ in range(_MAX_ALTERNATIONS):
            optimum, before = self._solved(A, theta, eta, by), theta
            eta, mean = optimum.eta, self.glm().moments(optimum.eta)[0]
            theta = fit_negative_binomial(y, mean, weights).theta
            # The largest relative change in any row's variance.
            if abs(1 / theta - 1 / before) < 1e-4 * (1 / mean.max() + 1 / theta):
                return optimum._replace(theta=theta)
        return optimum._replace(theta=theta, is_converged=False)

    def _describe(self, A: Array, optimum: Optimum) -> Description:
        described = super()._describe(A, optimum)
        rows = self.family.log_likelihoods(
            self.target, described.prediction, optimum.theta
        )
        described.log_likelihood = self.target.total(rows)
        return described


def _statsmodels_family(variance: Any, families: Any, link: Any) -> Any:
    if isinstance(variance, NegativeBinomialVariance):
        return families.NegativeBinomial(link, alpha=1 / variance.theta)
    if isinstance(variance, BinomialVariance):
        return families.Binomial(link)
    by_power = {0: families.Gaussian, 1: families.Poisson, 2: families.Gamma}
    return by_power[variance.power](link)
