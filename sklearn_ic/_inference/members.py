"""Open fitted models as linear ones, when a search is fitted and when it is asked."""

from typing import Any

import numpy as np
from scipy import sparse

from .._fit.columns import is_frame
from ..formula import FormulaRegressor
from .coef import CoefModel
from .formula import FormulaModel
from .linear import FinalFit, Layers, LinearModel
from .uncertainty import Uncertainty


def _kind(fitted: Any) -> type[LinearModel] | None:
    model = Layers.of(fitted).model
    if isinstance(model, FormulaRegressor):
        return FormulaModel
    if not hasattr(model, "intercept_"):
        return None
    coef = getattr(model, "coef_", None)
    return CoefModel if isinstance(coef, np.ndarray) or sparse.issparse(coef) else None


def opened(fitted: Any, known: Uncertainty) -> LinearModel:
    if (kind := _kind(fitted)) is None:
        raise ValueError(
            f"{type(Layers.of(fitted).model).__name__} is not a linear model, so it has no "
            "coefficients, and no formula for intervals."
        )
    return kind(fitted, known)


def is_linear(fit: FinalFit) -> bool:
    return _kind(fit.model) is not None


def with_uncertainty(
    fit: FinalFit, c_hat: float | None, is_member: bool
) -> LinearModel:
    """`is_member` is as for `LinearModel.learn`."""
    known = Uncertainty() if fit.names is None else Uncertainty(input_names=fit.names)
    if is_frame(y := fit.data.y if fit.y is None else fit.y):
        known["output_names"] = list(map(str, y.columns))
    model = opened(fit.model, known)
    model.learn(fit, c_hat, is_member)
    if fit.has_own_scaler and model.steps:
        scales = model.steps[-1].scale_
        known["rescaling"] = np.array([1 / scales, np.zeros(len(scales))])
    return model
