"""Minimise many functions of a few parameters at once, by Newton's method.

The derivatives are finite differences. All their points, of all the functions, are
evaluated in one call, since a call costs more than a point of a short series does.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .._linalg import Array

#: From points, shaped (points, parameters), and the function of each, to their values.
Objective = Callable[[Array, Array], Array]

_MAX_STEPS = 100
#: The length of the first step, the longest, and one too short to matter.
_FIRST_RADIUS, _MAX_RADIUS, _MIN_RADIUS = 0.6, 2.0, 1e-5


class Derivatives(NamedTuple):
    value: Array
    gradient: Array
    hessian: Array


class _Stencil(NamedTuple):
    #: The centre, a step up each axis, a step down each, and a step up each pair.
    moves: Array
    first: Array
    second: Array


@cache
def _stencil(size: int) -> _Stencil:
    first, second = np.array(list(combinations(range(size), 2)), int).reshape(-1, 2).T
    axes = np.eye(size)
    moves = np.vstack([np.zeros(size), axes, -axes, axes[first] + axes[second]])
    return _Stencil(moves, first, second)


def derivatives(
    objective: Objective, points: Array, is_free: Array, numbers: Array, step: float
) -> Derivatives:
    """Those of the functions `numbers`. A fixed parameter has none but a curvature of 1."""
    count, size = points.shape
    moves, first, second = _stencil(size)
    is_needed = ~is_free @ np.abs(moves.T) == 0
    rows, columns = np.nonzero(is_needed)
    values = np.zeros(is_needed.shape)
    values[rows, columns] = objective(
        points[rows] + step * moves[columns], numbers[rows]
    )
    is_sound = np.isfinite(values).all(axis=1)
    values[~is_sound] = 0
    changes = (values - values[:, :1]) * is_needed
    up, down = changes[:, 1 : 1 + size], changes[:, 1 + size : 1 + 2 * size]
    mixed = changes[:, 1 + 2 * size :] - up[:, first] - up[:, second]
    hessian = np.zeros((count, size, size))
    hessian[:, first, second] = hessian[:, second, first] = (
        mixed * is_needed[:, 1 + 2 * size :] / step**2
    )
    axes = np.arange(size)
    hessian[:, axes, axes] = (up + down) / step**2 + ~is_free
    value = np.where(is_sound, values[:, 0], np.inf)
    return Derivatives(value, (up - down) / (2 * step), hessian)


def _step(at: Derivatives, radius: Array, tolerance: float) -> tuple[Array, Array]:
    """A step within each radius, and the fall that a step of any length could bring.

    Curvatures are taken in size, so that the step leads away from a saddle point.
    """
    curvatures, axes = np.linalg.eigh(at.hessian)
    slopes = (at.gradient[:, None] @ axes)[:, 0]
    radius = radius[:, None]
    # The second term keeps the step within the radius along each axis.
    along = slopes / np.maximum(np.abs(curvatures) + 1e-12, np.abs(slopes) / radius)
    fall = np.sum(slopes**2 / (np.abs(curvatures) + np.abs(slopes) + 1e-12), axis=1) / 2
    is_on_ridge = (fall < tolerance)[:, None] & (
        curvatures * radius**2 < -10 * tolerance
    )
    along = np.where(is_on_ridge, np.copysign(radius, slopes), along)
    return -(axes @ along[..., None])[..., 0], np.where(
        is_on_ridge.any(axis=1), np.inf, fall
    )


def minimise(
    objective: Objective,
    start: Array,
    is_free: Array,
    equivalent: Callable[[Array], Array],
    step: float,
    tolerance: float,
) -> tuple[Array, Array]:
    """Each function's local minimum, and whether it was reached to the `tolerance`.

    `equivalent` maps points to others with the same values, and `step` is that of the
    finite differences.
    """
    points, radius = start.copy(), np.full(len(start), _FIRST_RADIUS)
    numbers = np.flatnonzero(is_free.any(axis=1))
    has_converged = np.ones(len(start), bool)
    if not len(numbers):
        return points, has_converged
    at = derivatives(objective, points[numbers], is_free[numbers], numbers, step)
    for _ in range(_MAX_STEPS):
        moves, fall = _step(at, radius[numbers], tolerance)
        moves *= is_free[numbers]
        lengths = np.abs(moves).max(axis=1)
        is_near = fall < tolerance
        # So near the minimum, a short step needs no check.
        points[numbers] += moves * (is_near & (lengths < 0.02))[:, None]
        is_open = ~is_near & (radius[numbers] > _MIN_RADIUS)
        numbers, moves, lengths = numbers[is_open], moves[is_open], lengths[is_open]
        if not len(numbers):
            break
        at = Derivatives(*(part[is_open] for part in at))
        trials = equivalent(points[numbers] + moves)
        tried = derivatives(objective, trials, is_free[numbers], numbers, step)
        is_lower = tried.value < at.value
        for old, new in zip(at, tried, strict=True):
            old[is_lower] = new[is_lower]
        points[numbers[is_lower]] = trials[is_lower]
        radius[numbers] = np.where(
            is_lower, np.clip(2 * lengths, radius[numbers], _MAX_RADIUS), lengths / 3
        )
    has_converged[numbers] = False
    return points, has_converged
