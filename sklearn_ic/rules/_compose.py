"""Models of a transformed target, scored on the target's own scale."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from .._maths import Array
from .._maths.description import Explanation
from .._maths.families import DENSITY
from .._maths.status import Flag
from ._data import Data
from ._explain import explain
from ._jacobian import log_jacobian, n_shape_parameters
from ._registry import rule_for

_NO_JACOBIAN = Flag(
    "transformed",
    "The target's transform is not smooth and monotone at every y, so the likelihood "
    "is of the transformed target.",
)


@rule_for(
    "TransformedTargetRegressor",
    how="the regressor's, with the Jacobian and the transformer's shape parameters",
    exactness="as the inner model",
    wraps=True,
)
def _transformed_target(model: Any, data: Data) -> Explanation:
    y, transformer = data.values.reshape(data.n_rows, -1), model.transformer_

    def transform(values: Array) -> Array:
        return np.asarray(transformer.transform(values.copy()), dtype=float).reshape(
            len(y), -1
        )

    image = transform(y)
    inner = explain(
        model.regressor_, data.changed(y=image[:, 0] if image.shape[1] == 1 else image)
    )
    assert isinstance(inner, Explanation)
    rows, space = log_jacobian(transformer, transform, y), inner.space
    if rows is None:
        # Models of this one image of y can still be ranked among themselves.
        rows, space = np.zeros(len(y)), f" after a transform ({joblib.hash(image)[:6]})"
        inner = inner.changed(flag=_NO_JACOBIAN)
    if inner.described.family.kind(inner.target) != DENSITY:
        rows = (
            rows
            * (image != 0).all(axis=1)
            * bool(inner.described.family.n_dispersions(inner.target))
        )

    def inverse(values: Array) -> Array:
        values = inner.inverse(values) if inner.inverse else values
        back = transformer.inverse_transform(values.reshape(len(y), -1).copy())
        return np.asarray(back, dtype=float).reshape(data.values.shape)

    shape = n_shape_parameters(transformer, len(y)) * (
        inner.described.df_method != "given"
    )
    return replace(
        inner.changed(extra_df=inner.described.extra_df + shape),
        log_jacobian=inner.log_jacobian + inner.target.total(rows),
        inverse=inverse,
        space=space,
    )
