"""Models of a transformed target, scored on the target's own scale."""

from dataclasses import replace
from functools import partial
from typing import Any

import joblib
import numpy as np

from .._linalg import Array
from ..families import DENSITY
from .data import Data
from .description import Description, TargetTransform
from .jacobian import log_jacobian
from .registry import inherited_entry
from .status import Flag
from .wrappers import inner_models

_NO_JACOBIAN = Flag(
    "transformed",
    "The target's transform is not smooth and monotone at every y, so the likelihood "
    "is of the transformed target.",
)


def apply(methods: list[Any], values: Array) -> Array:
    """Apply transformers' methods in turn, and keep the shape of the values."""
    image = values.reshape(len(values), -1).copy()
    for method in methods:
        image = np.asarray(method(image), dtype=float).reshape(len(values), -1)
    return image[:, 0] if values.ndim == 1 else image


def target_transformers(model: Any) -> list[Any]:
    """The fitted transformers between y and the loss, from the outermost.

    Where each member of an ensemble has some, the first member's stand for all.
    """
    if own := inherited_entry(model).target_transformers:
        return own(model)
    of_members = [target_transformers(member) for member in inner_models(model)]
    return of_members[0] if of_members and all(of_members) else []


def with_jacobian(inner: Description, transformer: Any, data: Data) -> Description:
    """``ln p(y) = ln p(t(y)) + ln |t'(y)|``, given the description of t(y)."""
    forward, inverse = [transformer.transform], [transformer.inverse_transform]
    y, image = data.values.reshape(data.n_rows, -1), apply(forward, data.values)
    slopes = log_jacobian(transformer, partial(apply, forward), y)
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
    return replace(
        inner,
        on_splits=None,  # the transform may have learnt from the test rows
        transform=TargetTransform(
            partial(apply, forward), partial(apply, inverse), slopes
        ),
    )
