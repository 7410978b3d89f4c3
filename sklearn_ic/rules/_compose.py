"""Models of a transformed target, scored on the target's own scale."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import joblib
import numpy as np

from .._fit.data import Data
from .._fit.describe import describe
from .._fit.description import Description, TargetTransform
from .._fit.jacobian import log_jacobian, n_shape_parameters
from .._fit.registry import declare, rule_for
from .._fit.status import Flag
from .._linalg import Array
from ..families import DENSITY

_NO_JACOBIAN = Flag(
    "transformed",
    "The target's transform is not smooth and monotone at every y, so the likelihood "
    "is of the transformed target.",
)


declare(
    "ColumnTransformer",
    parts=lambda union: [*(part[1] for part in union.transformers), union.remainder],
)


def _apply(methods: list[Any], values: Array) -> Array:
    """Apply transformers' methods in turn, and keep the shape of the values."""
    image = values.reshape(len(values), -1).copy()
    for method in methods:
        image = np.asarray(method(image), dtype=float).reshape(len(values), -1)
    return image[:, 0] if values.ndim == 1 else image


@rule_for(
    "TransformedTargetRegressor",
    df_source="the regressor's, and the transformer's shape parameters",
    holdout_source="as the inner model",
    inner=lambda model: model.regressor,
    passes_df_on=True,
)
def _transformed_target(model: Any, data: Data) -> Description:
    """``ln p(y) = ln p(t(y)) + ln |t'(y)|`` for the fitted transform t."""
    transformer, y = model.transformer_, data.values.reshape(data.n_rows, -1)
    forward, inverse = [transformer.transform], [transformer.inverse_transform]
    image = _apply(forward, data.values)
    inner = describe(model.regressor_, data.changed(y=image))
    slopes = log_jacobian(transformer, partial(_apply, forward), y)
    if slopes is None:
        # Models of this one image of y can still be ranked among themselves.
        name = f" after a transform ({joblib.hash(image)[:6]})"
        inner = replace(inner, flag=_NO_JACOBIAN, lost_scale=inner.lost_scale + name)
        slopes = np.zeros(len(y))
    if inner.family.kind(inner.target) != DENSITY:  # a probability needs no Jacobian
        has_density = (image != 0).reshape(len(y), -1).all(axis=1)
        slopes = slopes * has_density * bool(inner.family.n_dispersions(inner.target))
    if nested := inner.transform:
        slopes = slopes + nested.log_slopes
        forward, inverse = [*forward, nested.forward], [nested.inverse, *inverse]
    n_shapes = n_shape_parameters(transformer, len(y)) * (inner.df_method != "given")
    return replace(
        inner,
        extra_df=inner.extra_df + n_shapes,
        on_splits=None,  # the transform may have learnt from the test rows
        transform=TargetTransform(
            partial(_apply, forward), partial(_apply, inverse), slopes
        ),
    )
