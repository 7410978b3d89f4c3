"""Gaussian processes: linear smoothers, given their kernel."""

from typing import Any

import numpy as np
from scipy.linalg import cho_solve

from .._fit.data import Data
from .._fit.description import Description
from .._fit.pipelines import same_values
from .._fit.registry import rule_for
from .._likelihood.target import along_rows
from .._linalg import Array


def _holds_rows(model: Any, data: Data) -> bool:
    """The stored y may be standardised; it is y itself if the residuals agree too."""
    if not same_values(model.X_train_, data.X):
        return False
    y = data.values
    fitted = model.kernel_(model.X_train_, model.X_train_) @ model.alpha_
    centre, scale = (y.mean(axis=0), y.std(axis=0)) if model.normalize_y else (0, 1)
    pairs = (model.y_train_, y), (fitted, model.predict(data.X))
    return all(
        np.allclose(centre + scale * stored.reshape(y.shape), given.reshape(y.shape))
        for stored, given in pairs
    )


@rule_for(
    "GaussianProcessRegressor",
    holds_rows=_holds_rows,
    df_source="the smoother's trace, and each fitted hyperparameter",
    holdout_source="exact",
)
def _regressor(model: Any, data: Data) -> Description:
    # With two arguments a kernel leaves out its white noise, as it does in predict.
    signal = model.kernel_(model.X_train_, model.X_train_)
    precision = cho_solve((model.L_, True), np.eye(len(signal)))
    leverage = np.einsum("ij,ij->i", signal, precision).clip(0, 1)
    target = data.target(model)
    mean_df = leverage.sum() + model.normalize_y * np.mean(
        1 - signal @ precision.sum(axis=1)
    )
    # The noise level is the family's variance, which is counted already.
    tuned = sum(
        parameter.n_elements
        for parameter in model.kernel_.hyperparameters
        if not parameter.fixed and not parameter.name.endswith("noise_level")
    )

    def marginal() -> float:
        scale = np.log(target.y.var(axis=0)).sum() if model.normalize_y else 0.0
        return -2 * model.log_marginal_likelihood_value_ + data.n_rows * scale

    def holdout() -> Array:
        """``y - (K^-1 y)_i / (K^-1)_ii``, which is stable even where h is nearly 1."""
        scale = target.y.std(axis=0) if model.normalize_y else 1.0
        dual = model.alpha_.reshape(target.y.shape)
        return target.y - scale * dual / along_rows(precision.diagonal(), dual)

    return Description(
        df=target.n_outputs * mean_df,
        leverage=lambda: leverage,
        holdout=holdout,
        extra_df=tuned * (model.optimizer is not None),
        capacity=np.inf,
        statistics={"marginal": marginal},
    )
