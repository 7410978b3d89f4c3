"""Forecasts of a fitted ARIMA model, from what its past rows say of the future."""

from typing import NamedTuple, TypedDict

import numpy as np
lazy from scipy.signal import lfilter

from .._linalg import Array
from .covariance import ar_filtered, factorise, solve_lower
from .differencing import Differencing


class State(TypedDict):
    """All that forecasts need of the past. It is stored, so it is plain data.

    Write ``phi(B) delta(B) u_(n+h) = theta(B) e_(n+h)`` for h = 1, 2, ..., and collect on the
    right every term of the rows up to n. Only the first few equations have such terms.
    """

    #: Their expected sums for each of some columns u, shaped (columns, equations).
    means: Array
    #: R for which ``R R'`` is the covariance of those sums, in units of sigma^2.
    root: Array


class Filtered(NamedTuple):
    #: Standardised, in the shape (columns, differenced rows).
    innovations: Array
    state: State


def filtered(
    phi: Array, theta: Array, differencing: Differencing, columns: Array
) -> Filtered:
    """Run one model through undifferenced series, shaped (columns, rows).

    The Cholesky factor L is extended past the last row. The mean of the future z is then
    L's future rows times the past innovations, and its covariance is the square of L's
    future block.
    """
    n, b = differencing.n, differencing.n_bands(len(phi) - 1, len(theta) - 1)
    band = differencing.covariance(phi[None], theta[None], n_further=b)
    if not factorise(band).all():
        raise ValueError("The model is too near a unit root to be run on this series.")
    z = ar_filtered(phi[None], differencing.apply(columns)[:, None])
    innovations = solve_lower(band[:, :n], z)[:, 0]
    n_past = min(n, b)
    rows = _dense(band[0, n - n_past :])[n_past:]
    known, future = rows[:, :n_past], rows[:, n_past:]
    of_new_errors = _dense(np.tile(theta[:b], (b, 1)))
    variances, axes = np.linalg.eigh(
        future @ future.T - of_new_errors @ of_new_errors.T
    )
    is_kept = variances > 1e-9

    whole = np.convolve(phi, differencing.delta)
    degree = len(whole) - 1
    means = np.zeros((len(columns), max(b, degree)))
    means[:, :b] = innovations[:, n - n_past :] @ known.T
    for mean, column in zip(means, columns, strict=True):
        mean[:degree] -= np.convolve(column[-len(whole) :], whole)[len(whole) :]
    root = axes[:, is_kept] * np.sqrt(variances[is_kept])
    return Filtered(innovations, State(means=means, root=root))


def _dense(band: Array) -> Array:
    """The lower triangle whose band is given, in the shape (n, 1 + bands)."""
    n, width = band.shape
    dense, columns = np.zeros((n + width, n)), np.arange(n)[:, None]
    dense[columns + np.arange(width), columns] = band
    return dense[:n]


def continued(whole: Array, sums: Array, steps: int) -> Array:
    """Solve ``whole(B) u = sums`` for each row, with zeros after the given sums."""
    padded = np.zeros((len(sums), steps))
    padded[:, : sums.shape[1]] = sums[:, :steps]
    return lfilter([1.0], whole, padded)


def error_variances(whole: Array, theta: Array, state: State, steps: int) -> Array:
    """Of the forecast at each step, in units of sigma^2: from new errors, and from the past."""
    variances = np.cumsum(continued(whole, theta[None], steps)[0] ** 2)
    for axes in np.array_split(state["root"].T, 1 + steps // 10_000):
        if len(axes):
            variances += np.sum(continued(whole, axes, steps) ** 2, axis=0)
    return variances
