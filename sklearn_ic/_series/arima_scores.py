"""Score ARIMA fits on the rows that all of them have."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LinearRegression

from .._arima.fits import Fit
from .._fit.description import Description
from .._fit.report import Needs, Report
from .._fit.status import OK, Flag
from .._fit.summary import FitSummary, stack
from .._likelihood.target import Target
from .._linalg import Array
from ..families import DENSITY, Gaussian

_UNCONVERGED = Flag("unconverged", "Newton's method stopped before the maximum.")
#: A row that alone determines a coefficient has no residual, and no error when left out.
_MAX_LEVERAGE = 0.99


def common_rows(fits: Sequence[Fit]) -> Array:
    """Those that the most differenced model leaves."""
    by_differencing = {fit.model.differences: fit for fit in fits}
    return np.logical_and.reduce([fit.is_scored for fit in by_differencing.values()])


def summarise(fits: Sequence[Fit], needs: Needs) -> FitSummary:
    """One summary of arrays."""
    rows = common_rows(fits)
    log_likelihood, is_exact = map(
        np.array, zip(*(f.score(rows) for f in fits), strict=True)
    )
    mean_df = np.array([fit.n_coefficients for fit in fits], float)
    status, reason = np.array(
        [OK if fit.has_converged else _UNCONVERGED for fit in fits], object
    ).T
    summary = FitSummary(
        log_likelihood,
        mean_df + 1,
        rows.sum(),
        DENSITY,
        status,
        reason,
        mean_df=mean_df,
        n_dispersions=1,
        n_free=1,
        holdout_method="one_step",
        family="normal (ARIMA)",
        at_floor=is_exact,
    )
    if needs.statistics or needs.holdout:
        summary = _with_statistics(summary, [_linearised(f, rows, needs) for f in fits])
    return stack([summary])


def _linearised(fit: Fit, rows: Array, needs: Needs) -> FitSummary:
    """Read the standardised innovations as the residuals of a linear regression."""
    residuals = fit.residuals[rows]
    described = Description(
        fit.n_coefficients,
        Gaussian(),
        np.zeros(len(residuals)),
        leverage=lambda: np.minimum(fit.leverages(rows), _MAX_LEVERAGE),
        target=Target.read(residuals, np.ones(len(residuals)), "frequency"),
    )
    return Report(described, LinearRegression()).summary(needs)


def _with_statistics(summary: FitSummary, regressions: list[FitSummary]) -> FitSummary:
    """Take over the regressions' statistics, on the scale of y."""
    linear = stack(regressions)
    gap = -2 * (summary.log_likelihood - linear.log_likelihood)
    statistics = dict(linear.statistics)
    if "deviance" in statistics:  # the sum of squares that has the model's likelihood
        statistics["deviance"] = statistics["deviance"] * np.exp(gap / summary.n_obs)
    return replace(
        summary, statistics=statistics, holdout_deviance=linear.holdout_deviance + gap
    )
