"""Least squares and linear mixed models."""

from copy import copy
from typing import Any

import numpy as np

from ..._fit.description import Description
from ..._fit.stated import FixedEffects, OwnLikelihood, StatedFit
from ..._likelihood.target import Target
from ...exceptions import UnsupportedEstimatorError
from ...families import DENSITY, Gaussian
from .design import n_coefficients, rank, sample_of


def _target(model: Any) -> Target:
    y = np.asarray(model.endog, dtype=float)
    if y.ndim > 1:
        raise UnsupportedEstimatorError(
            "Its y has several columns. Fit one numeric target, or use LinearRegression."
        )
    weights = np.asarray(getattr(model, "weights", 1.0), dtype=float) * np.ones(len(y))
    return Target.read(y, weights, "frequency" if np.all(weights == 1) else "precision")


def least_squares(result: Any) -> StatedFit:
    model, target = result.model, _target(result.model)
    df, mu = n_coefficients(result, target.counts), model.exog @ result.params
    return StatedFit(
        Description(df, Gaussian(), mu, target=target),
        sample_of(model, target.y, target.counts),
    )


def generalised_least_squares(result: Any) -> StatedFit:
    """`sigma` counts as known up to one variance, as with ``fixed=TRUE`` in R's gls."""
    model, target = result.model, _target(result.model)
    described = Description(
        rank(model.exog),
        OwnLikelihood(DENSITY, "normal with a given correlation", 1),
        log_likelihood=model.loglike(result.params),
        target=target,
    )
    return StatedFit(described, sample_of(model, target.y))


def mixed(result: Any) -> StatedFit:
    """As in lme4, k counts the fixed effects and n the rows, by REML too."""
    model, target, free = copy(result.model), _target(result.model), result.freepat
    model.reml, model.cov_pen = result.reml, None  # each fit overwrites the model's
    n_covariances = result.k_re2 + result.k_vc
    if free is not None:
        n_covariances = sum(map(np.count_nonzero, (np.tril(free.cov_re), free.vcomp)))
    name = f"normal with random effects, by {result.method}"
    described = Description(
        rank(model.exog),
        OwnLikelihood(DENSITY, name, n_covariances + 1),
        log_likelihood=model.loglike(result.params_object, profile_fe=False),
        target=target,
    )
    stated = StatedFit(described, sample_of(model, target.y))
    if not result.reml:
        return stated
    basis, triangle = np.linalg.qr(model.exog)
    residuals = target.y - basis @ (basis.T @ target.y)
    log_determinant = 2 * np.linalg.slogdet(triangle)[1]
    return stated._replace(
        fixed_effects=FixedEffects(residuals @ residuals, log_determinant)
    )
