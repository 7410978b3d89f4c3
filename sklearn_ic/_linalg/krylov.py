"""Ridge solutions and traces of large sparse designs, from matrix products alone."""

from collections.abc import Callable

import numpy as np

from . import Array
from .design import Design

Operator = Callable[[Array], Array]
_PROBE_CELLS = 40_000


def gram_operator(design: Design) -> Operator:
    """Multiply a vector by the smaller of ``X'WX`` and its row-space twin."""
    if design.is_wide:
        return lambda v: (
            design.root * design.times(design.transposed_times(design.root * v))
        )
    return lambda v: design.transposed_times(design.weights * design.times(v))


def solve_shifted(
    operator: Operator,
    b: Array,
    shifts: Array,
    tolerance: float,
    max_iter: int,
    onto: Array | None = None,
) -> Array:
    """Solve ``(A + shift) x = b`` by conjugate gradients, for all shifts at once.

    The systems share one Krylov space. Each stops where its own run would have,
    at a residual of ``tolerance * |b|``. Returns one row a shift: x, or only
    ``onto @ x``, which saves the work of updating every x.
    """
    base = shifts.min()
    extra = (shifts - base)[:, None]
    residual, direction, squared = b.copy(), b.copy(), b @ b
    goal = tolerance * np.sqrt(squared)
    # Residuals are mutually orthogonal, so b's share in all but the first is zero.
    paths = np.tile(b if onto is None else onto @ b, (len(shifts), 1))
    solutions = np.zeros_like(paths)
    zeta, zeta_before = np.ones_like(extra), np.ones_like(extra)
    step_before, turn = 1.0, 0.0
    live = np.arange(len(shifts))
    for _ in range(max_iter):
        live = live[np.abs(zeta[live, 0]) * np.sqrt(squared) > goal]
        if not live.size:
            break
        image = operator(direction) + base * direction
        step = squared / (direction @ image)
        now, before = zeta[live], zeta_before[live]
        ratio = (before * step_before) / (
            step * turn * (before - now)
            + before * step_before * (1 + extra[live] * step)
        )
        residual -= step * image
        squared, squared_before = residual @ residual, squared
        turn = squared / squared_before
        direction = residual + turn * direction
        zeta_before[live], zeta[live], step_before = now, now * ratio, step
        for row, factor in zip(live, ratio[:, 0], strict=True):
            solutions[row] += step * factor * paths[row]
            paths[row] *= turn * factor**2
            if onto is None:
                paths[row] += zeta[row, 0] * residual
    return solutions


def estimate_df(design: Design, ridges: Array, seed: int, is_rough: bool) -> Array:
    """Hutchinson's estimate of the hat matrix's trace at each ridge.

    Its variance is at most ``2 df / probes``. A rough estimate has one probe.
    """
    size = min(design.X.shape)
    # The relative error falls with the size, so larger problems need fewer probes.
    n_probes = 1 if is_rough else min(-(-_PROBE_CELLS // size), 16)
    probes = np.random.default_rng(seed).choice([-1.0, 1.0], (n_probes, size))
    operator = gram_operator(design)
    # A quadratic form converges as the square of the residual.
    forms = [
        solve_shifted(operator, z, ridges, 1e-2, 1000, onto=z)[:, 0] for z in probes
    ]
    return np.maximum(size - ridges * np.mean(forms, axis=0), 0) + design.intercept
