"""Counts with a constant probability of an extra zero, on statsmodels' likelihoods."""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
lazy from statsmodels.discrete import count_model
lazy from statsmodels.tools.numdiff import approx_fprime

from .._fit.description import Description
from .._likelihood.links import LINKS
from .._linalg import Array
from .._linalg.hat import generalised_inverse
from ..families import NegativeBinomial, Tweedie, ZeroInflated
from .glm import GeneralisedLinear, NegativeBinomialRegression
from .likelihood import Likelihood, Optimum

#: Bounds on the log odds of the zero share and on ``ln(1 / theta)``. Beyond them the model
#: is one with a parameter less, which is fitted apart.
_BOUNDS = (-15.0, 15.0)
#: A fit has converged if no slope of the mean log-likelihood is above this.
_MAX_SLOPE = 1e-5


class ZeroInflatedRegression(Likelihood):
    """The counts' own mean is ``exp(eta + offset)``.

    The parameters are the log odds of the zero share, the coefficients, and for negative
    binomial counts ``ln(1 / theta)``.
    """

    family: ZeroInflated

    def _counts(self, is_negative_binomial: bool) -> GeneralisedLinear:
        """The model with no extra zeros."""
        arguments = self.link, self.rows, self.target
        if is_negative_binomial:
            return NegativeBinomialRegression(NegativeBinomial(), *arguments)
        return GeneralisedLinear(Tweedie(1), *arguments)

    def _mean(self, optimum: Optimum) -> Array:
        return (1 - optimum.zero_share) * LINKS["log"].mean(
            optimum.eta + self.rows.offset
        )

    def _log_likelihood(self, optimum: Optimum) -> float:
        dispersion = optimum.zero_share, optimum.theta
        rows = self.family.log_likelihoods(self.target, self._mean(optimum), dispersion)
        return self.target.total(rows)

    def _parameters(self, A: Array, optimum: Optimum) -> Array:
        of_theta = [] if np.isinf(optimum.theta) else [-np.log(optimum.theta)]
        coef = self.coefficients(A, optimum.eta)
        return np.array([logit(optimum.zero_share), *coef, *of_theta])

    def _objective(self, A: Array, has_theta: bool) -> Any:
        """From the parameters to minus the mean log-likelihood, and its gradient."""
        model = (
            count_model.ZeroInflatedNegativeBinomialP
            if has_theta
            else count_model.ZeroInflatedPoisson
        )(self.target.y, A, offset=self.rows.offset)
        shares = self.target.weights / self.target.weights.sum()

        def objective(parameters: Array) -> tuple[float, Array]:
            own, slopes = parameters.copy(), np.ones(len(parameters))
            if has_theta:
                own[-1] = slopes[-1] = np.exp(parameters[-1])
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")  # of overflow, far along a trial step
                value = shares @ model.loglikeobs(own)
                score = shares @ model.score_obs(own)
            value = np.nan_to_num(value, nan=-1e10, neginf=-1e10)
            return -value, -np.nan_to_num(score) * slopes

        return objective

    def _from(self, A: Array, start: Optimum) -> Optimum:
        """The nearest optimum, with Poisson counts if `start` has them."""
        r, has_theta = A.shape[1], bool(np.isfinite(start.theta))
        objective = self._objective(A, has_theta)
        found = minimize(
            objective,
            self._parameters(A, start),
            jac=True,
            method="L-BFGS-B",
            bounds=[_BOUNDS, *[(None, None)] * r, *[_BOUNDS] * has_theta],
            options={"ftol": 1e-15, "gtol": 1e-9, "maxcor": 30},
        )
        return Optimum(
            A @ found.x[1 : 1 + r],
            bool(
                np.abs(found.jac).max() < _MAX_SLOPE * max(np.sqrt(self.target.mean), 1)
            ),
            float(np.exp(-found.x[-1])) if has_theta else np.inf,
            float(expit(found.x[0])),
        )

    def maximise(self, A: Array) -> Optimum:
        """The best of the optima inside the parameters' range and on its edges."""
        zeros = np.average(self.target.y == 0, weights=self.target.weights)
        found = [self._counts(False).maximise_near(A, None)]
        if zeros:
            found.append(self._from(A, found[0]._replace(zero_share=zeros / 2)))
        if self.family.negative_binomial:
            inflated = found[-1]
            found.append(counts := self._counts(True).maximise_near(A, found[0]))
            if zeros and np.isfinite(counts.theta):
                starts = (
                    counts._replace(zero_share=zeros / 4),
                    inflated._replace(theta=2 * counts.theta),
                )
                found += [self._from(A, start) for start in starts]
        values = np.array([self._log_likelihood(optimum) for optimum in found])
        # Of those that differ only by round-off, the first that converged.
        best = [found[i] for i in np.flatnonzero(values >= np.nanmax(values) - 1e-7)]
        return max(best, key=lambda optimum: optimum.is_converged)

    def covariance(self, A: Array, optimum: Optimum) -> Array:
        """From the observed information. The last row is that of ``ln(1 - zero share)``."""
        r, has_theta = A.shape[1], bool(np.isfinite(optimum.theta))
        if not optimum.zero_share:
            return np.pad(self._counts(has_theta).covariance(A, optimum), (0, 1))
        objective, parameters = (
            self._objective(A, has_theta),
            self._parameters(A, optimum),
        )
        slopes = approx_fprime(
            parameters, lambda p: objective(p)[1], 1e-5, centered=True
        )
        information = (slopes + slopes.T) / 2 * self.target.weights.sum()
        order, factors = (
            [*range(1, r + 1), 0],
            np.append(np.ones(r), -optimum.zero_share),
        )
        inverse = generalised_inverse(information)[0][np.ix_(order, order)]
        return inverse * np.outer(factors, factors)

    def _describe(self, A: Array, optimum: Optimum) -> Description:
        return Description(
            prediction=self._mean(optimum),
            log_likelihood=self._log_likelihood(optimum),
            flag=self._counts(False)._describe(A, optimum).flag,
        )
