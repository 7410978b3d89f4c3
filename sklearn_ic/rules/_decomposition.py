"""Linear latent-variable models of X."""

from typing import Any

import numpy as np

from .._fit.data import Data
from .._fit.description import Density
from .._fit.registry import rule_for
from .._fit.status import COLLAPSED, OK
from .._likelihood.gaussians import log_normal, n_full_gaussian
from .._likelihood.target import VARIANCE_FLOOR


def _n_parameters(p: int, k: int, n_noise: int) -> int:
    """Means, loadings up to a rotation, and noise variances."""
    return min(p + p * k - k * (k - 1) // 2 + n_noise, n_full_gaussian(p))


@rule_for("PCA", "IncrementalPCA", df_source="the free parameters of probabilistic PCA")
def _principal_components(model: Any, data: Data) -> Density:
    """Tipping and Bishop (1999), at the maximum; ``PCA.score`` divides by n - 1."""
    centred = data.dense - model.mean_
    k, p = model.components_.shape
    squares = (centred @ model.components_.T) ** 2
    lengths = np.einsum("ij,ij->i", centred, centred)
    sizes = np.ones(k)
    if k < p:
        squares = np.column_stack([squares, lengths - squares.sum(axis=1)])
        sizes = np.append(sizes, p - k)
    variances = data.rows.counts @ squares / data.rows.n_obs / sizes
    floor = VARIANCE_FLOOR * lengths.mean() / p + 1e-280
    held = np.maximum(variances, floor)
    return Density(
        log_normal(squares.clip(0) @ (1 / held), sizes @ np.log(held), p),
        _n_parameters(p, k, 1),
        flag=COLLAPSED if variances.min() <= floor else OK,
    )


@rule_for("FactorAnalysis", df_source="the free parameters")
def _factor_analysis(model: Any, data: Data) -> Density:
    k, p = model.components_.shape
    collapsed = np.any(model.noise_variance_ <= 1e-9 * data.dense.var(axis=0))
    return Density(
        model.score_samples(data.X),
        _n_parameters(p, k, p),
        flag=COLLAPSED if collapsed else OK,
    )
