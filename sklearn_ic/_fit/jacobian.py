"""The change of volume that a fitted transformer causes, found numerically."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._linalg import Array
from .registry import class_name

Transform = Callable[[Array], Array]


def log_jacobian(
    transformer: Any, transform: Transform, values: Array, is_training: bool = True
) -> Array | None:
    """Each row's log determinant, or None unless the map is one to one.

    At rows other than the training rows it may be flat, which gives minus infinity.
    """
    n, p = values.shape
    image = transform(values)
    if image.shape != values.shape:
        return None
    is_by_rank = any(
        class_name(t) == "QuantileTransformer" for t in _parts(transformer)
    )
    if is_by_rank and is_training:
        slopes = np.column_stack(
            [_secants(*pair) for pair in zip(values.T, image.T, strict=True)]
        )
    else:
        spread = np.where(values.std(axis=0) > 0, values.std(axis=0), 1)
        # A step relative to the value stays inside domains such as that of the log.
        step = 1e-5 * np.where(
            np.abs(values) > 1e-6 * spread,
            np.minimum(np.abs(values), 10 * spread),
            1e-4 * spread,
        )
        step = np.where(values > 0, np.minimum(step, values / 2), step)

        def derivative(columns: Array) -> Array:
            move = step * columns
            with np.errstate(all="ignore"):
                return (transform(values + move) - transform(values - move)) / 2

        every, alternate = derivative(np.ones(p)), np.arange(p) % 2
        if not np.allclose(derivative(alternate), every * alternate, rtol=1e-4, atol=0):
            return _affine(transform, values, image, spread)
        slopes = every / step
    is_monotone = (slopes > 0).all(0) | (slopes < 0).all(0)
    if is_training and not (np.isfinite(slopes).all() and is_monotone.all()):
        return None
    with np.errstate(divide="ignore"):
        return np.log(np.abs(slopes)).sum(axis=1).reshape(n)


def _affine(
    transform: Transform, values: Array, image: Array, spread: Array
) -> Array | None:
    """Read the matrix from one step along each column, and check it on every row."""
    with np.errstate(all="ignore"):
        matrix = (transform(values[0] + np.diag(spread)) - image[0]) / spread[:, None]
    error = np.abs((values - values[0]) @ matrix - (image - image[0])).max()
    if not error <= 1e-6 * np.abs(image - image[0]).max():
        return None
    is_singular = np.linalg.matrix_rank(matrix * spread[:, None]) < len(matrix)
    return None if is_singular else np.full(len(values), np.linalg.slogdet(matrix)[1])


def _secants(values: Array, image: Array) -> Array:
    """Slopes across root-n neighbours: a rank transform has a kink at every row."""
    points, first, position = np.unique(values, return_index=True, return_inverse=True)
    reach, index = max(round(np.sqrt(len(points))), 1), np.arange(len(points))
    low, high = np.maximum(index - reach, 0), np.minimum(index + reach, len(points) - 1)
    rise = image[first][high] - image[first][low]
    return (rise / np.maximum(points[high] - points[low], 1e-300))[position]


def n_shape_parameters(transformer: Any, n_rows: int) -> float:
    """The fitted parameters that a shift and a scale of the model cannot absorb."""
    total = 0.0
    for part in _parts(transformer):
        if class_name(part) == "PowerTransformer":
            total += len(part.lambdas_)
        elif class_name(part) == "QuantileTransformer":
            total += part.n_features_in_ * min(part.n_quantiles_, np.sqrt(n_rows) / 2)
    return total


def _parts(transformer: Any) -> list[Any]:
    if class_name(transformer) == "Pipeline":
        return [part for _, step in transformer.steps for part in _parts(step)]
    return [transformer]
