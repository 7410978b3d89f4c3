"""What the rules of linear models share: the trace of the hat matrix over the active columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._fit.cost import affordable_hat
from .._fit.data import Data
from .._fit.description import Description
from .._fit.glm import Coefficients
from .._fit.registry import Penalty, entry_of
from .._likelihood.target import Target
from .._linalg import Array
from .._linalg.design import Design
from .._linalg.hat import Hat
from .._linalg.left_out import Split, left_out_predictions
from .._linalg.spectrum import Spectrum
from ..families import (
    Gaussian,
)


def penalty_of(model: Any, data: Data) -> Penalty:
    penalty = entry_of(model).penalty
    assert penalty is not None
    return penalty(model, data)


def tuned(model: Any, name: str, default: Any = None) -> Any:
    """A parameter's value, or the one that a ``*CV`` class chose."""
    return getattr(model, f"{name}_", getattr(model, name, default))


def smoother(hats: list[Hat], prediction: Any, capacity: float = 0.0) -> Description:
    """Describe a model from the hat matrix of each of its outputs."""
    influences = [hat.influence for hat in hats if hat.influence]

    def leverage() -> Array:
        if all(hat is hats[0] for hat in hats):
            return influences[0]()
        return np.column_stack([influence() for influence in influences])

    is_exact = len(influences) == len(hats)
    return Description(
        df=sum(hat.df for hat in hats),
        prediction=prediction,
        leverage=leverage if is_exact else None,
        capacity=capacity,
        df_method="exact" if is_exact else "estimated",
    )


def on_splits(
    spectrum: Callable[[], Spectrum], target: Target, ridge: float
) -> Callable[[Sequence[Split]], Array | None]:
    """The closed form of a ridge fit's predictions on given splits."""

    def predictions(splits: Sequence[Split]) -> Array | None:
        try:
            whole = spectrum()
        except np.linalg.LinAlgError:  # an indefinite kernel
            return None
        ridges = np.array([ridge], float)
        return left_out_predictions(whole, target.y, target.weights, ridges, splits)[0]

    return predictions


def describe_active(hats: list[Hat], coef: Array, prediction: Array) -> Description:
    """Describe a model that chose its non-zero coefficients."""
    return replace(
        smoother(hats, prediction, coef.shape[-1] + 1),
        holdout_method="one_step",
        n_offered=coef.size,
        n_chosen=int(np.count_nonzero(coef)),
    )


def describe_linear(
    model: Any, data: Data, fit: Coefficients | None = None, working: Any = None
) -> Description:
    """``df = tr X (X'VX + ridge I)^-1 X'V`` over the active columns, for each output.

    V holds the sample weights times any `working` weights of the loss. The
    coefficients are the model's own unless `fit` gives others.
    """
    fit, penalty = fit or Coefficients.of(model), penalty_of(model, data)
    coefs = np.atleast_2d(fit.coef)
    ridges = np.broadcast_to(np.ravel(penalty.ridge), len(coefs))

    def hat(ridge: float, active: Array) -> Hat:
        if active.all() and working is None:
            design = data.design(model.fit_intercept)
        else:
            X = data.matrix if active.all() else data.matrix[:, active]
            weights = data.weights if working is None else data.weights * working
            design = Design(X, weights, model.fit_intercept)
        df, influence = affordable_hat(
            model, data, design, float(ridge), is_least_squares=working is None
        )
        if influence is None or working is None:
            return Hat(df, influence)
        return Hat(df, lambda: influence() * working)

    if penalty.is_sparse:
        hats = [hat(ridge, row != 0) for ridge, row in zip(ridges, coefs, strict=True)]
        return describe_active(hats, coefs, fit.linear_predictor(data))
    by_ridge = {
        ridge: hat(ridge, np.ones(coefs.shape[1], bool)) for ridge in set(ridges)
    }
    capacity = (coefs.shape[1] + 1) * ridges.any()
    hats = [by_ridge[ridge] for ridge in ridges]
    described = smoother(hats, fit.linear_predictor(data), capacity)
    # Leverages hold fixed the working weights, and a penalty that was fitted to y.
    if working is not None or hasattr(model, "alpha_"):
        described.holdout_method = "one_step"
    return described


def marginal_deviance(
    target: Target, prediction: Array, centre: Any, log_det: float
) -> float:
    """``-2 ln N(y; centre, s^2 (1/W + K/ridge))`` at the best s, from the ridge fit."""
    if target.n_outputs > 1:
        return np.nan
    penalised = target.weights @ ((target.y - prediction.ravel()) * (target.y - centre))
    return float(-2 * Gaussian.from_squares(target, penalised).log_likelihood + log_det)
