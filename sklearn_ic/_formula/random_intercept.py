"""A normal model with one random intercept, by maximum likelihood.

With g the ratio of the intercepts' variance to the residuals', a group of m rows has the
covariance ``s^2 (I + g 1 1')``. Its generalised sum of squares is that of the deviations
from the group's mean, plus ``m / (1 + g m)`` times the squared mean. So the likelihood,
profiled over the coefficients and s, is a function of g that costs little to maximise.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from .._fit.columns import number_labels
from .._fit.description import Description
from .._linalg import Array
from .._linalg.hat import generalised_inverse
from ..families import Gaussian
from .likelihood import Likelihood, Optimum

#: The values of ln g among which the search starts; the profile can have two peaks.
_LOG_RATIOS = np.arange(-16.0, 29.0, 1.5)


class Groups(NamedTuple):
    labels: list[object]
    #: The number of each row's group, and each group's number of rows.
    of_row: Array
    sizes: Array
    #: Shape (groups, n): times a column, it gives the groups' means.
    averaging: sparse.csr_array


class RandomIntercept(Likelihood):
    """``y = eta + offset + b + e``, where the rows of a group share a normal b."""

    @cached_property
    def groups(self) -> Groups:
        assert self.rows.groups is not None
        labels, of_row = number_labels(self.rows.groups.tolist())
        sizes, rows = np.bincount(of_row), np.arange(len(of_row))
        averaging = sparse.csr_array((1 / sizes[of_row], (of_row, rows)))
        return Groups(labels, of_row, sizes, averaging)

    def shrinkage(self, ratio: float) -> Array:
        """The share of each group's mean residual that is predicted to be its b."""
        return ratio * self.groups.sizes / (1 + ratio * self.groups.sizes)

    def _residuals(self, eta: Array) -> Array:
        return self.target.y - self.rows.offset - eta

    def effects(self, optimum: Optimum) -> Array:
        """Each group's best linear unbiased prediction of b."""
        means = self.groups.averaging @ self._residuals(optimum.eta)
        return self.shrinkage(optimum.variance_ratio) * means

    def _split(self, values: Array) -> tuple[Array, Array]:
        """The cross-products of columns within the groups, and the groups' means."""
        means = self.groups.averaging @ values
        within = values - means[self.groups.of_row]
        return within.T @ within, means

    def _products(self, within: Array, means: Array, ratio: float) -> Array:
        sizes = self.groups.sizes
        return within + (means.T * (sizes / (1 + ratio * sizes))) @ means

    def _log_likelihood(self, squares: float, ratio: float) -> float:
        of_groups = np.log1p(ratio * self.groups.sizes).sum() / 2
        return Gaussian.from_squares(self.target, squares).log_likelihood - of_groups

    def squares(self, optimum: Optimum) -> float:
        """The generalised residual sum of squares, which is n times s^2."""
        parts = self._split(self._residuals(optimum.eta))
        return float(self._products(*parts, optimum.variance_ratio))

    def maximise(self, A: Array) -> Optimum:
        n_groups, n = len(self.groups.sizes), len(A)
        if not 1 < n_groups < n:
            raise ValueError(
                "A random intercept needs at least two groups, and fewer groups than "
                f"rows; there are {n_groups} in {n} rows."
            )
        # Working from the least-squares residuals keeps digits where y has a large mean.
        eta = A @ self.coefficients(A, self._residuals(np.zeros(n)))
        parts = self._split(np.column_stack([A, self._residuals(eta)]))

        def fit(ratio: float) -> tuple[Array, float]:
            products = self._products(*parts, ratio)
            change = generalised_inverse(products[:-1, :-1])[0] @ products[:-1, -1]
            squares = products[-1, -1] - products[-1, :-1] @ change
            return change, self._log_likelihood(squares, ratio)

        def loss(log_ratio: float) -> float:
            return -fit(np.exp(log_ratio))[1]

        start = min(_LOG_RATIOS, key=loss)
        best = minimize_scalar(
            loss, bounds=(start - 1.5, start + 1.5), options={"xatol": 1e-7}
        )
        ratio = float(np.exp(best.x)) if -best.fun > fit(0.0)[1] else 0.0
        optimum = Optimum(eta + A @ fit(ratio)[0], variance_ratio=ratio)
        # With no residual variance within the groups, the likelihood rises until that
        # variance is at its floor.
        is_exact = Gaussian.from_squares(
            self.target, self.squares(optimum) / 2
        ).at_floor
        return optimum._replace(
            is_converged=bool(start < _LOG_RATIOS[-1] and not is_exact)
        )

    def covariance(self, A: Array, optimum: Optimum) -> Array:
        """That of generalised least squares at the fitted ratio, per unit of s^2."""
        products = self._products(*self._split(A), optimum.variance_ratio)
        return generalised_inverse(products)[0]

    def _describe(self, A: Array, optimum: Optimum) -> Description:
        effects = self.effects(optimum)[self.groups.of_row]
        squares = self.squares(optimum)
        return Description(
            prediction=optimum.eta + self.rows.offset + effects,
            log_likelihood=self._log_likelihood(squares, optimum.variance_ratio),
            extra_df=1.0,
        )
