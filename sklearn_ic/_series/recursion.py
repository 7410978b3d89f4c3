"""Forecast by feeding a model its own predictions, without letting them explode."""

import warnings
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from .._linalg import Array
from ..exceptions import SelectionWarning
from .roots import explosive_root

#: Linearity is checked on this many training rows.
_N_CHECKED = 100


class Recursion(TypedDict, total=False):
    """What a forecast needs beside the model. It is stored, so it is plain data.

    With q series, the model's k columns are the exogenous ones, then q for each lag.
    """

    #: For a model that is linear in its lags: the matrices A_j, shaped (lags, q, q).
    coef: Array
    #: For an explosive one: its largest root. `coef` is then damped, and a row's
    #: forecast is the model's plus ``[1, row] @ correction``, shaped (1 + k, q).
    root: float
    correction: Array
    #: For any other model: each series' least and greatest value, shaped (2, q), and
    #: the means of the lagged columns.
    extremes: Array
    mean_lags: Array
    #: For a linear model with normal errors: their covariance, shaped (q, q).
    covariance: Array


def recursion_of(model: Any, X: Array, values: Array, lags: Sequence[int]) -> Recursion:
    """Examine a model that was fitted on X, the lagged design of `values`."""
    q = values.shape[1]
    if not lags:
        return Recursion(coef=np.zeros((0, q, q)))
    first = X.shape[1] - q * len(lags)
    extremes = np.array([values.min(axis=0), values.max(axis=0)])
    slopes = _slopes(model, X, np.tile(extremes, len(lags)), np.ptp(values, axis=0))
    if slopes is None:
        return Recursion(extremes=extremes, mean_lags=X[:, first:].mean(axis=0))
    coef = slopes.reshape(-1, q, q).transpose(0, 2, 1)
    root = explosive_root(coef, lags)
    if root is None:
        return Recursion(coef=coef)
    # A_j / r^j has the roots of A_j, each divided by r.
    damping = root ** -np.array(lags, dtype=float)
    coef = coef * damping[:, None, None]
    change = slopes * (np.repeat(damping, q)[:, None] - 1)
    # The intercept and the exogenous columns take over what they can of the change.
    lost, centre = -X[:, first:] @ change, X[:, :first].mean(axis=0)
    scale = np.where(np.ptp(X[:, :first], axis=0) > 0, X[:, :first].std(axis=0), np.inf)
    taken = np.linalg.lstsq((X[:, :first] - centre) / scale, lost, rcond=1e-10)[0]
    taken /= scale[:, None]
    correction = np.vstack([lost.mean(axis=0) - centre @ taken, taken, change])
    filtered = values[-len(X) :] - X[:, first:] @ (slopes + change)
    correction[0] -= _doubtful_drift(coef, filtered)
    return Recursion(coef=coef, root=root, correction=correction)


def _slopes(model: Any, X: Array, extremes: Array, spread: Array) -> Array | None:
    """The slopes in the lagged columns, shaped (columns, q); None unless constant.

    They are read from predictions, so that pipelines and wrappers are covered.
    """
    count = extremes.shape[1]
    rows = X[np.linspace(0, len(X) - 1, min(len(X), _N_CHECKED)).astype(int)]
    base, (low, high) = X[-1, -count:], extremes
    steps = np.where(high - base > base - low, high, low) - base
    probes = np.tile(X[-1], (count + 1, 1))
    probes[1:, -count:] += np.diag(steps)
    moves = [share * (rows[:, -count:] - base) for share in (0, 0.37, 1)]
    moved = [np.hstack([rows[:, :-count], base + move]) for move in moves]
    with np.errstate(all="ignore"):
        raw = np.asarray(model.predict(np.vstack([probes, *moved])))
        found = raw.astype(float).reshape(len(raw), -1)
        slopes = (found[1 : count + 1] - found[0]) / steps[:, None]
        offsets = found[count + 1 :].reshape(3, len(rows), -1) - moves @ slopes
        rounding = 10 * count * np.spacing(np.abs(raw).max(axis=0))
        is_linear = np.abs(offsets - offsets[0]) <= 1e-7 * spread + rounding
    return slopes if is_linear.all() else None


def _doubtful_drift(coef: Array, filtered: Array) -> Array:
    """The drift along a root at 1, if it is within two standard errors of zero.

    `filtered` is ``y_t - sum_j A_j y_(t-j)``, shaped (rows, q). With ``w' sum_j A_j =
    w'``, the drift is the mean of ``w' filtered``. Its regression on each series
    spreads it over their intercepts.
    """
    roots, vectors = np.linalg.eig(coef.sum(axis=0).T)
    nearest = np.abs(roots - 1).argmin()
    changes = filtered @ vectors[:, nearest].real
    drift, centred = changes.mean(), changes - changes.mean()
    squares, n = centred @ centred, len(changes)
    if abs(roots[nearest] - 1) > 1e-6 or drift**2 * n * (n - 1) >= 4 * squares:
        return np.zeros(len(roots))
    return drift * (centred @ filtered) / squares


def one_step(model: Any, recursion: Recursion, X: Array) -> Array:
    """The forecast of each row of a lagged design, shaped (rows, q)."""
    X = X if X.shape[1] else np.zeros((len(X), 1))  # as order 0 was fitted
    found = np.asarray(model.predict(X), dtype=float).reshape(len(X), -1)
    if "correction" not in recursion:
        return found
    return found + recursion["correction"][0] + X @ recursion["correction"][1:]


def forecasts(
    model: Any,
    recursion: Recursion,
    lags: Sequence[int],
    history: Array,
    exogenous: Array,
) -> Array:
    """Continue `history` for one step a row of `exogenous`; shaped (steps, q)."""
    start, back = len(history), np.array(lags, dtype=int)
    values = np.vstack([history, np.empty((len(exogenous), history.shape[1]))])
    held = []
    for now, known in enumerate(exogenous, start):
        row = np.concatenate([known, values[now - back].ravel()])
        with np.errstate(over="ignore"):
            free = one_step(model, recursion, row[None])
        values[now] = _limited(free[0], model, recursion, known)
        if np.any(values[now] != free[0]):
            held.append(now - start + 1)
    if held:
        warnings.warn(
            f"The model's forecasts run away from the series at step {held[0]}, and are "
            "held within its range, widened by that range on each side. Prefer a model "
            "that is linear in the lags, of the logarithm if the series grows.",
            SelectionWarning,
            stacklevel=7,
        )
    return values[start:]


def _limited(value: Array, model: Any, recursion: Recursion, known: Array) -> Array:
    """Keep a nonlinear model's forecast within one range of the observed values."""
    if "extremes" not in recursion:
        return value
    low, high = recursion["extremes"]
    width = high - low
    if len(known) and not np.all((low - width <= value) & (value <= high + width)):
        # The exogenous columns alone may rightly lead further.
        row = np.concatenate([known, recursion["mean_lags"]])
        centre = one_step(model, recursion, row[None])[0]
        low, high = np.minimum(low, centre), np.maximum(high, centre)
    return np.clip(value, low - width, high + width)


def forecast_variances(recursion: Recursion, lags: Sequence[int], steps: int) -> Array:
    """Each series' forecast variance at each step."""
    coef, covariance = recursion["coef"], recursion["covariance"]
    q = len(covariance)
    psi = [np.eye(q)]
    for h in range(1, steps):
        terms = (
            a @ psi[h - lag] for a, lag in zip(coef, lags, strict=True) if lag <= h
        )
        psi.append(sum(terms, np.zeros((q, q))))
    return np.einsum("hij,jk,hik->hi", psi, covariance, psi).cumsum(axis=0)
