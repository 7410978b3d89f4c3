"""Column transformers, and models of a transformed target."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression

from .._fit.data import Data
from .._fit.describe import describe
from .._fit.description import Description
from .._fit.jacobian import n_shape_parameters
from .._fit.registry import declare, rule_for
from .._fit.responding import FitParams, respond
from .._fit.target_transform import apply, target_transformers, with_jacobian
from .._fit.wrappers import held_in
from .._linalg import Array

declare(
    "ColumnTransformer",
    parts=lambda union: [*(part[1] for part in union.transformers), union.remainder],
)


def _inner(model: Any) -> list[Any]:
    (regressor,) = held_in("regressor_", "regressor")(model)
    return [LinearRegression() if regressor is None else regressor]


def _respond(model: Any, method: str, X: Any, params: FitParams) -> Array:
    image = np.asarray(respond(model.regressor_, method, X, params))
    return apply([model.transformer_.inverse_transform], image)


def _target_transformers(model: Any) -> list[Any]:
    if not hasattr(model, "transformer_"):  # an unknown wrapper hides the fitted one
        return []
    return [model.transformer_, *target_transformers(model.regressor_)]


@rule_for(
    "TransformedTargetRegressor",
    df_source="the regressor's, and the transformer's shape parameters",
    holdout_source="as the inner model",
    inner=_inner,
    respond=_respond,
    target_transformers=_target_transformers,
)
def _transformed_target(model: Any, data: Data) -> Description:
    transformer = model.transformer_
    image = apply([transformer.transform], data.values)
    inner = describe(model.regressor_, data.changed(y=image))
    n_shapes = n_shape_parameters(transformer, len(image)) * (
        inner.df_method != "given"
    )
    inner = replace(inner, extra_df=inner.extra_df + n_shapes)
    return with_jacobian(inner, transformer, data)
