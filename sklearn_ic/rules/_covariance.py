"""Covariance estimators, read as one normal density."""

from typing import Any

import numpy as np

from .._fit.data import Data
from .._fit.description import Density
from .._fit.registry import rule_for
from .._fit.status import COLLAPSED, OK
from .._likelihood.gaussians import log_normal, n_full_gaussian, whiten


def _normal(model: Any, data: Data, df: float | None) -> Density:
    distances, log_det, singular = whiten(
        data.dense, model.location_, model.covariance_
    )
    rows = log_normal(distances, log_det, len(model.location_))
    return Density(rows, df, flag=COLLAPSED if singular else OK)


@rule_for(
    "EmpiricalCovariance",
    "MinCovDet",
    "EllipticEnvelope",
    df_source="the free parameters",
)
def _full(model: Any, data: Data) -> Density:
    p = len(model.location_)
    return _normal(model, data, n_full_gaussian(p) - p * model.assume_centered)


@rule_for(
    "GraphicalLasso",
    "GraphicalLassoCV",
    df_source="the means and the non-zero precisions",
)
def _sparse(model: Any, data: Data) -> Density:
    means = len(model.location_) * (not model.assume_centered)
    return _normal(
        model, data, float(means + np.count_nonzero(np.triu(model.precision_)))
    )


@rule_for(
    "ShrunkCovariance",
    "LedoitWolf",
    "OAS",
    df_source="the held-out gap",
    holdout_source="one step",
)
def _shrunk(model: Any, data: Data) -> Density:
    """Leaving a row out is a rank-one change, with the shrinkage target held fixed."""
    X, described = data.dense, _normal(model, data, None)
    n, p = X.shape
    shrinkage = model.shrinkage_ if hasattr(model, "shrinkage_") else model.shrinkage
    grow = n / max(n - 1, 1)
    stretch = 1.0 if model.assume_centered else grow
    centred = X - model.location_
    rest = model.covariance_ + (1 - shrinkage) * (grow - 1) * centred.T @ centred / n
    distances, log_det, _ = whiten(X, model.location_, rest)
    left = np.maximum(1 - (1 - shrinkage) * stretch * grow / n * distances, 1e-12)
    described.holdout = (
        log_normal(stretch**2 * distances / left, log_det, p) - np.log(left) / 2
    )
    described.holdout_method = "one_step"
    return described
