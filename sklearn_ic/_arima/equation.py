"""A fitted ARIMA model as plain data, which forecasts and filters any rows of its series."""

from typing import Any, TypedDict

import numpy as np

from .._linalg import Array
from .fits import Fit
from .polynomials import difference_polynomial
from .prediction import Filtered, State, continued, error_variances, filtered
from .series import Series, with_constant
from .specification import Specification


class Equation(TypedDict):
    """It is stored, so it holds no class of this package."""

    #: The fields of a `Specification`.
    model: tuple[Any, ...]
    period: int
    phi: Array
    theta: Array
    #: The coefficients of the constant and the exogenous columns.
    beta: Array
    #: Intervals take errors of this standard deviation, Student's t with `df`, and the
    #: covariance ``sigma^2 R R'`` of beta. To take beta as known, R has no columns.
    sigma: float
    df: float
    beta_root: Array


def equation_of(fit: Fit, allows_for_estimation: bool) -> Equation:
    phi, theta = fit.layout.polynomials(fit.parameters[None])
    beta, n = fit.regression_coef, int(fit.is_scored.sum())
    equation = Equation(
        model=tuple(fit.model),
        period=fit.series.period,
        phi=phi[0],
        theta=theta[0],
        beta=beta,
        sigma=fit.sigma,
        df=np.inf,
        beta_root=np.empty((len(beta), 0)),
    )
    if allows_for_estimation:
        equation["df"] = n - fit.n_coefficients
        equation["sigma"] *= np.sqrt(n / equation["df"])
        equation["beta_root"] = fit.regression_root
    return equation


def run(equation: Equation, series: Series) -> Filtered:
    """Filter the regression's errors ``y - X beta``, and then each column of ``X R``."""
    model = Specification(*equation["model"])
    if (n := len(series.values)) <= (needed := model.n_first_rows(series.period)):
        raise ValueError(
            f"{model.label(series.period)} needs {needed + 1} rows of the series, and was "
            f"given {n}. Pass the earlier values too."
        )
    regressors = series.regressors(model)
    errors = series.on_scale_of(model) - equation["beta"] @ regressors
    columns = np.vstack([errors, equation["beta_root"].T @ regressors])
    return filtered(
        equation["phi"], equation["theta"], series.differencing(model), columns
    )


def mean_and_scale(
    equation: Equation, state: State, exogenous: Array, has_scale: bool
) -> tuple[Array, Array | None]:
    """Of the next values, or of their logarithms. `exogenous` has one row a step."""
    model, steps = Specification(*equation["model"]), len(exogenous)
    delta = difference_polynomial(model.d, model.D, equation["period"])
    whole = np.convolve(equation["phi"], delta)
    regressors = with_constant(model, exogenous, np.arange(1.0, steps + 1))
    expected = continued(whole, state["means"][: None if has_scale else 1], steps)
    mean = expected[0] + equation["beta"] @ regressors
    if not has_scale:
        return mean, None
    # An error in beta matters as far as the regressors differ from their own forecasts.
    surprises = equation["beta_root"].T @ regressors - expected[1:]
    variances = error_variances(whole, equation["theta"], state, steps)
    return mean, equation["sigma"] * np.sqrt(variances + np.sum(surprises**2, axis=0))


def outgrows_its_past(fit: Fit) -> bool:
    """Whether a forecast passes the series' maximum by more than nine in ten of its changes.

    The forecast and the changes span a quarter of the rows, in whole seasons. Exogenous
    effects are left out.
    """
    series, equation = fit.series, equation_of(fit, False)
    n, k = series.exogenous.shape
    steps = max(n // (4 * series.period), 1) * series.period
    if steps >= n:
        return False
    effects = series.exogenous @ equation["beta"][fit.model.has_constant :]
    y = series.on_scale_of(fit.model) - effects
    state = run(equation, series).state
    mean, _ = mean_and_scale(equation, state, np.zeros((steps, k)), False)
    if (excess := mean.max() - y.max()) <= 0:
        return False
    return bool(excess > 1.001 * np.quantile(np.abs(y[steps:] - y[:-steps]), 0.9))
