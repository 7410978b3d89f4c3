"""Minimise many functions of a few parameters at once, by Newton's method.

The derivatives are finite differences. All their points, of all the functions, are
evaluated in one call, since a call costs more than a point of a short series does.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .._linalg import Array

_MAX_STEPS = 100
#: A function that falls towards a limit is near enough to it when this much is left.
_NEGLIGIBLE = 0.01
#: The length of the first step, the longest, and one too short to matter.
_FIRST_RADIUS, _MAX_RADIUS, _MIN_RADIUS = 0.6, 2.0, 1e-6
#: The curvature that a fixed parameter is given, so that its axis is sorted last.
_FIXED = 1e30


class Problem(NamedTuple):
    #: From points, shaped (points, parameters), and each one's function, to their values.
    values: Callable[[Array, Array], Array]
    #: Shape (functions, parameters). The others stay as they start.
    is_free: Array
    #: From points to others with the same values, which are better to continue from.
    equivalent: Callable[[Array], Array]
    #: A change in the value that is small, but stands well out from its round-off.
    resolution: float


class Quadratic(NamedTuple):
    """Each function near a point, along the eigenvectors of its Hessian."""

    value: Array
    #: Shape (functions, parameters, axes), with the free axes first.
    axes: Array
    #: Shape (functions, axes).
    slopes: Array
    curvatures: Array

    def take(self, rows: Array) -> Quadratic:
        return Quadratic(*(part[rows] for part in self))


@cache
def _stencil(size: int) -> tuple[Array, Array, Array]:
    """The centre, a move up each axis, down each, and up each pair; and those pairs."""
    first, second = np.array(list(combinations(range(size), 2)), int).reshape(-1, 2).T
    axes = np.eye(size)
    moves = np.vstack([np.zeros(size), axes, -axes, axes[first] + axes[second]])
    return moves, first, second


def quadratic(
    problem: Problem, points: Array, numbers: Array, nearby: Quadratic | None = None
) -> Quadratic:
    """That of the functions `numbers`, at one point each.

    The differences follow the axes of a `nearby` point, with a step to suit each
    curvature. Along the parameters they would miss the floor of a narrow valley.
    """
    (count, size), is_free = points.shape, problem.is_free[numbers]
    if nearby is None:
        order = np.argsort(~is_free, axis=1, kind="stable")
        axes = np.eye(size)[order].transpose(0, 2, 1)
        curvatures = np.full(points.shape, 1e4)
    else:
        axes, curvatures = nearby.axes, np.abs(nearby.curvatures)
    is_used = np.arange(size) < is_free.sum(axis=1, keepdims=True)
    steps = np.where(is_used, np.sqrt(problem.resolution / (curvatures + 10)), 1)
    moves, first, second = _stencil(size)
    is_needed = ~is_used @ np.abs(moves.T) == 0
    shifts = (moves * steps[:, None]) @ axes.transpose(0, 2, 1) * is_free[:, None]
    values = np.zeros(is_needed.shape)
    values[is_needed] = problem.values(
        (points[:, None] + shifts)[is_needed], np.repeat(numbers, is_needed.sum(axis=1))
    )
    is_sound = np.isfinite(values).all(axis=1)
    values[~is_sound] = 0
    changes = values - values[:, :1]
    up, down, pairs = np.split(changes[:, 1:], [size, 2 * size], axis=1)
    mixed = (pairs - up[:, first] - up[:, second]) * is_used[:, second]
    hessian = np.zeros((count, size, size))
    hessian[:, first, second] = hessian[:, second, first] = mixed
    hessian[:, range(size), range(size)] = np.where(is_used, up + down, _FIXED)
    curvatures, turn = np.linalg.eigh(hessian / steps[:, None] / steps[..., None])
    gradient = (up - down) * is_used / (2 * steps)
    value = np.where(is_sound, values[:, 0], np.inf)
    return Quadratic(value, axes @ turn, (gradient[:, None] @ turn)[:, 0], curvatures)


def _step(at: Quadratic, radius: Array, tolerance: float) -> tuple[Array, Array]:
    """A step within each radius, and the fall that a step of length 1 could bring.

    Curvatures are taken in size, so that the step leads away from a saddle point.
    """
    radius, slopes, sizes = radius[:, None], at.slopes, np.abs(at.curvatures) + 1e-12
    along = slopes / np.maximum(sizes, np.abs(slopes) / radius)
    fall = np.sum(slopes**2 / (sizes + np.abs(slopes)), axis=1) / 2
    is_ridge = (fall < tolerance)[:, None] & (
        at.curvatures * radius**2 < -10 * tolerance
    )
    along = np.where(is_ridge, np.copysign(radius, slopes), along)
    fall[is_ridge.any(axis=1)] = np.inf
    return -(at.axes @ along[..., None])[..., 0], fall


def minimise(problem: Problem, start: Array, tolerance: float) -> tuple[Array, Array]:
    """Each function's local minimum, to the `tolerance`, and whether it was reached."""
    points, radius = start.copy(), np.full(len(start), _FIRST_RADIUS)
    numbers = np.flatnonzero(problem.is_free.any(axis=1))
    has_converged = np.ones(len(start), bool)
    if not len(numbers):
        return points, has_converged
    at = quadratic(problem, points[numbers], numbers)
    if np.isinf(at.value).any():  # a start that has no value gives way to the origin
        points[numbers] *= np.isfinite(at.value)[:, None] | ~problem.is_free[numbers]
        at = quadratic(problem, points[numbers], numbers)
    for _ in range(_MAX_STEPS):
        moves, fall = _step(at, radius[numbers], tolerance)
        moves *= problem.is_free[numbers]
        lengths, is_near = np.abs(moves).max(axis=1), fall < tolerance
        # So near the minimum, a short step needs no check.
        points[numbers] += moves * (is_near & (lengths < 0.02))[:, None]
        is_open = ~is_near & (radius[numbers] > _MIN_RADIUS)
        numbers, moves, lengths = numbers[is_open], moves[is_open], lengths[is_open]
        if not len(numbers):
            break
        at, trials = at.take(is_open), problem.equivalent(points[numbers] + moves)
        tried = quadratic(problem, trials, numbers, at)
        is_lower = tried.value < at.value
        for old, new in zip(at, tried, strict=True):
            old[is_lower] = new[is_lower]
        points[numbers[is_lower]] = trials[is_lower]
        radius[numbers] = np.where(
            is_lower, np.clip(2 * lengths, radius[numbers], _MAX_RADIUS), lengths / 3
        )
    else:
        has_converged[numbers] = _step(at, radius[numbers], tolerance)[1] < _NEGLIGIBLE
    return points, has_converged
