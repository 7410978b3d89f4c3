"""Open fitted models as linear ones, when a search is fitted and when it is asked."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._fit.data import Data
from .._formula.design import Rows
from ..formula import FormulaRegressor
from .formula import FormulaModel
from .linear import CoefModel, Layers, LinearModel
from .uncertainty import Uncertainty


class FinalFit(NamedTuple):
    """A candidate as the user gets it, less any step in front that codes its terms."""

    model: Any
    data: Data
    #: Those of the columns of ``data.X``, if they are not the user's.
    names: list[str] | None = None
    #: Whether any scaler in front is the search's, which the user did not ask for.
    has_own_scaler: bool = False
    #: A formula's coded rows, where they are at hand.
    rows: Rows | None = None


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
    fit: FinalFit, c_hat: float | None, is_wanted: bool
) -> LinearModel:
    """`is_wanted` is as for `LinearModel.learn`."""
    known = Uncertainty() if fit.names is None else Uncertainty(input_names=fit.names)
    model = opened(fit.model, known)
    if isinstance(model, FormulaModel):
        model.rows = fit.rows
    model.learn(fit.data, c_hat, is_wanted)
    if fit.has_own_scaler and model.steps:
        scales = model.steps[-1].scale_
        known["rescaling"] = np.array([1 / scales, np.zeros(len(scales))])
    return model
