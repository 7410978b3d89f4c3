"""ARIMA models at the maxima of their likelihoods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from .._likelihood.target import VARIANCE_FLOOR
from .._linalg import Array
from .likelihood import Likelihoods, Profiled
from .newton import quadratic
from .polynomials import Layout
from .series import Regression, Series
from .specification import Specification

#: The fall in -2 LL at which Newton's method takes its last step: in a search among many
#: models, and for a model that was asked for.
SEARCH_TOLERANCE, FINE_TOLERANCE = 1e-3, 1e-6
#: The step in a parameter over which the residuals and coefficients are differentiated.
_STEP = 1e-4


class Score(NamedTuple):
    log_likelihood: float
    #: Whether the variance is held at its floor.
    is_exact: bool


@dataclass(frozen=True, eq=False)
class Fit:
    """One model. The arrays over rows cover the whole `series`."""

    series: Series
    model: Specification
    #: In the model's own `layout`.
    parameters: Array
    has_converged: bool
    #: The standardised innovations over the regression's unit, and the logs of their
    #: standard deviations over sigma. Both are zero in the rows that are not scored.
    residuals: Array
    log_scales: Array
    #: Of the regression's basis: the coefficients, and the whitened cross-products.
    basis_coef: Array
    gram: Array

    @property
    def layout(self) -> Layout:
        return Layout(*self.model.counts, self.series.period)

    @property
    def regression(self) -> Regression:
        return self.series.regression(self.model)

    @property
    def is_scored(self) -> Array:
        return self.series.differencing(self.model).is_scored_in_series

    @property
    def residual_column(self) -> Array:
        return np.where(self.is_scored, self.residuals, np.nan)[:, None]

    @property
    def n_coefficients(self) -> int:
        return len(self.parameters) + len(self.basis_coef)

    @property
    def sigma(self) -> float:
        squares = self.residuals @ self.residuals
        return self.regression.unit * float(np.sqrt(squares / self.is_scored.sum()))

    @cached_property
    def arma_coef(self) -> Array:
        return self.layout.coefficients(self.parameters[None])[0]

    @property
    def regression_coef(self) -> Array:
        regression = self.regression
        change = regression.to_coef @ self.basis_coef
        return regression.least_squares + regression.unit * change

    @property
    def regression_root(self) -> Array:
        """R for which ``sigma^2 R R'`` is the covariance of `regression_coef`."""
        values, axes = np.linalg.eigh(self.gram)
        return self.regression.to_coef @ (axes / np.sqrt(values))

    def score(self, rows: Array) -> Score:
        """The log density of y in some scored `rows`, each given all the rows before it.

        sigma is the best for those rows, and a logarithm brings its Jacobian.
        """
        residuals = self.residuals[rows]
        n = len(residuals)
        variance = residuals @ residuals / n
        value = -n / 2 * (np.log(2 * np.pi * max(variance, VARIANCE_FLOOR)) + 1)
        value -= n * np.log(self.regression.unit) + self.log_scales[rows].sum()
        if self.model.is_log:
            value -= self.series.on_scale_of(self.model)[rows].sum()
        return Score(float(value), bool(variance <= VARIANCE_FLOOR))

    def one_step_errors(self, rows: Array) -> Array:
        """y less its forecast from the rows before, on the scale of y."""
        errors = (
            self.regression.unit * self.residuals[rows] * np.exp(self.log_scales[rows])
        )
        return (
            -self.series.values[rows] * np.expm1(-errors)
            if self.model.is_log
            else errors
        )

    @cached_property
    def _likelihood(self) -> Likelihoods:
        return Likelihoods(self.series, [self.model])

    def _nearby(self) -> tuple[Array, Profiled]:
        """The estimate, and the points a small step along each parameter; and their fits."""
        size = len(self.parameters)
        points = self.parameters + _STEP * np.eye(size + 1, size, k=-1)
        return points, self._likelihood.profile(points, np.zeros(size + 1, int))

    def leverages(self, rows: Array) -> Array:
        """Those of the linear regression that approximates the model near its estimate."""
        _, near = self._nearby()
        slopes = (near.residuals[1:] - near.residuals[0]) / _STEP
        columns = np.vstack([slopes, near.basis[0]])[:, rows[-slopes.shape[1] :]]
        if not len(columns):
            return np.zeros(columns.shape[1])
        lengths = np.linalg.norm(columns, axis=1, keepdims=True)
        return np.sum(orth((columns / (lengths + 1e-300)).T) ** 2, axis=1)

    def standard_errors(self) -> Array:
        """Of the ARMA and then the regression coefficients, from the observed information.

        They are NaN where the likelihood has no curvature, or a regressor is redundant.
        """
        problem, regression = self._likelihood.problem, self.regression
        points, near = self._nearby()
        first = quadratic(problem, points[:1], np.zeros(1, int))
        _, (axes,), _, (curvatures,) = quadratic(
            problem, points[:1], np.zeros(1, int), first
        )
        root = axes * np.sqrt(2 / np.where(curvatures > 0, curvatures, np.nan))
        # The profile's coefficients of the regression move with the ARMA parameters.
        moved = np.hstack(
            [self.layout.coefficients(points), near.coef @ regression.to_coef.T]
        )
        errors = np.hypot.reduce(root.T @ (moved[1:] - moved[0]) / _STEP, initial=0)
        of_regression = errors[len(self.parameters) :]
        given_arma = self.sigma * np.hypot.reduce(
            self.regression_root, axis=1, initial=0
        )
        of_regression[:] = np.hypot(regression.unit * of_regression, given_arma)
        of_regression[~regression.is_estimable] = np.nan
        return errors


def fit_models(
    series: Series,
    models: Sequence[Specification],
    starts: Sequence[Array],
    tolerance: float,
) -> list[Fit]:
    """Each model at the local maximum to which its start, in its own layout, leads."""
    likelihoods = Likelihoods(series, models)
    start = np.zeros(likelihoods.is_free.shape)
    start[likelihoods.is_free] = np.concatenate(starts)
    points, has_converged = likelihoods.maximise(
        likelihoods.cheap_start(start), tolerance
    )
    fits = dict(_fits_at(likelihoods, points, has_converged))
    return [fits[number] for number in range(len(models))]


def fit_given(
    series: Series, models: Sequence[Specification], start: Array | None = None
) -> list[Fit]:
    """Models that were asked for, from `start`, or else the best from a few starts each."""
    starts = [_starts(model) if start is None else [start] for model in models]
    repeated = [model for model, own in zip(models, starts, strict=True) for _ in own]
    fits = iter(fit_models(series, repeated, [*chain(*starts)], FINE_TOLERANCE))
    return [
        max(
            islice(fits, len(own)),
            key=lambda fit: fit.score(fit.is_scored).log_likelihood,
        )
        for own in starts
    ]


def _starts(model: Specification) -> list[Array]:
    """White noise. A factor that phi and theta share gives it too, and leads to other maxima."""
    starts = np.zeros((3 if model.p and model.q else 1, sum(model.counts)))
    for start, root in zip(starts[1:], (0.5, -0.5), strict=False):
        start[0], start[model.p] = np.arctanh(root), -root
    return list(starts)


def _fits_at(
    likelihoods: Likelihoods, points: Array, has_converged: Array
) -> Iterator[tuple[int, Fit]]:
    series = likelihoods.series
    for batch in likelihoods.batches(np.arange(len(points))):
        found = likelihoods.profile(points[batch], batch)
        in_rows = np.zeros((2, len(batch), len(series.values)))
        in_rows[:, :, -found.residuals.shape[1] :] = found.residuals, found.log_scales
        in_rows[1, ~found.is_sound] = np.inf  # so that it ranks last
        for row, number in enumerate(batch.tolist()):
            model = likelihoods.models[number]
            first = found.coef.shape[1] - series.regression(model).rank
            yield (
                number,
                Fit(
                    series,
                    model,
                    points[number, likelihoods.is_free[number]],
                    bool(has_converged[number]),
                    in_rows[0, row],
                    in_rows[1, row],
                    found.coef[row, first:],
                    found.gram[row, first:, first:],
                ),
            )


def start_from(fit: Fit, model: Specification) -> Array:
    """A fit's parameters for another model, with zeros for any that it lacks."""
    parts = (
        np.append(fit.parameters[block], np.zeros(count))[:count]
        for block, count in zip(fit.layout.blocks, model.counts, strict=True)
    )
    return np.concatenate(list(parts))
