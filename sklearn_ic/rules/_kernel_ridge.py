"""Kernel ridge regression: a linear smoother."""

from typing import Any

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

from .._fit.data import Data
from .._fit.description import Description
from .._fit.pipelines import same_values
from .._fit.registry import rule_for
from .._linalg import Array
from .._linalg.hat import kernel_hat
from .._linalg.spectrum import Spectrum, decompose_kernel, weighted_kernel
from ._hat_trace import marginal_deviance, on_splits, smoother

#: Below this, a fit from the decomposition rests on eigenvalues that are round-off.
MIN_RIDGE_PER_TRACE = 1e-11


def kernel_between(model: Any, data: Data, X: Any = None) -> Array:
    """The kernel between the rows X, by default the training rows, and the latter."""
    options = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
    if callable(model.kernel):
        options = model.kernel_params or {}
    rows = (data.matrix,) if X is None else (X, data.matrix)
    kernel = pairwise_kernels(*rows, metric=model.kernel, filter_params=True, **options)
    return np.asarray(kernel, dtype=float)


@rule_for(
    "KernelRidge",
    df_source="the smoother's trace",
    holdout_source="exact",
    holds_rows=lambda model, data: same_values(model.X_fit_, data.matrix),
)
def _kernel_ridge(model: Any, data: Data) -> Description:
    kernel, target = kernel_between(model, data), data.target(model)
    ridges = np.broadcast_to(np.ravel(model.alpha), target.n_outputs)
    hats = {r: kernel_hat(kernel, data.weights, r, target.y)[0] for r in set(ridges)}
    described = smoother([hats[r] for r in ridges], kernel @ model.dual_coef_, np.inf)

    def spectrum() -> Spectrum:
        return decompose_kernel(weighted_kernel(kernel, data.weights), data.weights)

    def marginal() -> float:
        log_det = spectrum().log_determinant(ridges[0])
        return marginal_deviance(target, described.prediction, 0.0, log_det)

    described.statistics = {"marginal": marginal}
    if (
        len(hats) == 1
        and ridges[0] >= MIN_RIDGE_PER_TRACE * data.weights @ kernel.diagonal()
    ):
        described.on_splits = on_splits(spectrum, target, ridges[0])
    return described
