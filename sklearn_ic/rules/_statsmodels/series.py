"""ARIMA, autoregressions and exponential smoothing."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._fit.description import Description
from ..._fit.sample import Sample
from ..._fit.stated import OwnLikelihood, StatedFit
from ..._fit.status import OK, Flag
from ..._likelihood.target import Target
from ..._linalg import Array
from ...exceptions import UnsupportedEstimatorError
from ...families import DENSITY, Gaussian
from .design import n_aliased, rank, sample_of

_APPROXIMATED = Flag(
    "unconverged",
    "statsmodels maximised an approximate likelihood that is poor for a series in such "
    "large units, so the exact one may be below its maximum. Fit it with "
    "concentrate_scale=True.",
)
#: The largest gap between the two log-likelihoods that is not flagged.
_MAX_GAP = 0.1


def _series(model: Any) -> Sample:
    """The series as it was given, before any differencing."""
    y = np.asarray(model.data.orig_endog, dtype=float).ravel()
    return replace(sample_of(model, y), is_series=True)


def arima(result: Any) -> StatedFit:
    """As in R's arima, n is the observed values less those that differencing uses up."""
    model = result.model
    lags = (1,) * model.order[1] + (model.seasonal_order[3],) * model.seasonal_order[1]
    if (
        not model.enforce_stationarity
        or model.state_regression
        or model.loglikelihood_burn > sum(lags)
    ):
        raise UnsupportedEstimatorError(
            "Its likelihood leaves out first values beyond those that differencing "
            "uses up. Fit it with the default enforce_stationarity, mle_regression and "
            "loglikelihood_burn."
        )
    rows, gap = _exact_log_likelihoods(result)
    exog = model.exog
    for lag in () if exog is None or model.simple_differencing else lags:
        exog = exog[lag:] - exog[:-lag]
    k = len(result.params) - len(result.fixed_params) + model.concentrate_scale
    n_dispersions = int("sigma2" not in result.fixed_params)
    name = "normal (ARIMA)" + ", of the differenced series" * bool(lags)
    described = Description(
        k - n_aliased(exog) - n_dispersions,
        OwnLikelihood(DENSITY, name, n_dispersions),
        flag=_APPROXIMATED if gap > _MAX_GAP else OK,
        log_likelihood=rows.sum(),
        target=Target.read(rows, np.ones(len(rows)), "frequency"),
    )
    return StatedFit(described, _series(model), lags)


def _exact_log_likelihoods(result: Any) -> tuple[Array, float]:
    """The term of each value that counts, and how far statsmodels' sum of them is off.

    By default statsmodels gives the unknown first values a variance of 1e6, which is
    not large for a series in large units, and skips the first rows even if they are
    missing. The exact diffuse filter has neither fault.
    """
    model = deepcopy(result.model)
    run_filter = partial(
        model.filter, result.params, includes_fixed=True, return_ssm=True
    )
    own = run_filter()
    model.use_exact_diffuse = True
    model.initialize_default()
    exact, used = run_filter(), ~np.isnan(model.endog[:, 0])
    if exact.nobs_diffuse:  # this variance is of the order of 1, or else round-off
        used &= exact.forecasts_error_diffuse_cov[0, 0] < 1e-8

    def terms(run: Any) -> Array:
        errors, variances = (
            run.forecasts_error[0, used],
            run.forecasts_error_cov[0, 0, used],
        )
        if model.concentrate_scale:
            variances = variances * np.mean(errors**2 / variances)
        return Gaussian().log_density(errors, np.zeros_like(errors), variances)

    return terms(exact), abs(terms(exact).sum() - terms(own).sum())


def autoregression(result: Any) -> StatedFit:
    """Least squares on the lags, given the first `hold_back` values."""
    model = result.model
    sample = _series(model).take(np.arange(model.hold_back, len(model.endog)))
    target = Target.read(sample.y, sample.counts, "frequency")
    mu = model._x @ result.params
    return StatedFit(Description(rank(model._x), Gaussian(), mu, target=target), sample)


def ets(result: Any) -> StatedFit:
    """As in R's ets, k counts the initial states, with one seasonal state fewer than m.

    Those of ``initialization_method="heuristic"`` come from the data too, so they count.
    """
    model, sample = result.model, _series(result.model)
    fixed = set(result.fixed_params) | {
        name
        for name, value in zip(model.param_names, result.params, strict=True)
        if tuple(model.bounds.get(name, ())) == (value, value)
    }
    n_seasonal = model.has_seasonal * model.seasonal_periods
    k = len(result.params) - len(fixed)
    if model.initialization_method == "heuristic":
        k += 1 + model.has_trend + n_seasonal
    if n_seasonal and model.initialization_method != "known":
        k -= f"initial_seasonal.{n_seasonal - 1}" not in fixed
    errors = "additive" if model.error == "add" else "multiplicative"
    described = Description(
        k,
        OwnLikelihood(DENSITY, f"normal (ETS, {errors} errors)", 1),
        log_likelihood=model.loglike(result.params),
        target=Target.read(sample.y, sample.counts, "frequency"),
    )
    return StatedFit(described, sample)
