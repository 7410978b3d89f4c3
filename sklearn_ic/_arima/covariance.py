"""The banded covariance of ARMA series, its Cholesky factor, and the innovations.

With p and q the degrees of phi and theta, Ansley's transform keeps the first p values of
the differenced series w, and replaces each later one by ``phi(B) w_t``. Its Jacobian is 1,
and the covariance of the result z has ``max(p - 1, q)`` bands below the diagonal.

A band has the shape (models, n, 1 + bands), and ``band[m, t, i]`` is the entry (t + i, t)
of model m's matrix. LAPACK takes all the models at once, as one block-diagonal matrix.

Ansley (1979), Biometrika 66, 59-65.
"""

from functools import lru_cache

import numpy as np
from scipy.linalg.lapack import dpbtrf, dtbtrs

from .._linalg import Array


@lru_cache(maxsize=256)
def _index_sums(n_rows: int, n_columns: int) -> Array:
    """``i + j`` in row i and column j."""
    return np.add.outer(np.arange(n_rows), np.arange(n_columns))


def _padded(values: Array, size: int) -> Array:
    padded = np.zeros((len(values), size))
    padded[:, : values.shape[1]] = values
    return padded


def shifted(polynomials: Array, n_shifts: int) -> Array:
    """``a_(i + j)`` in row i and column j, for each polynomial a."""
    size = polynomials.shape[1]
    return _padded(polynomials, size + n_shifts).take(
        _index_sums(n_shifts, size), axis=1
    )


def _cut_at_end(band: Array) -> Array:
    """Zero the entries below the last row, which would join one model to the next."""
    _, n, width = band.shape
    size = min(n, width)
    band[:, n - size :] *= _index_sums(size, width) < size
    return band


def _as_lapack(band: Array) -> Array:
    return band.reshape(-1, band.shape[2]).T


def solve_lower(band: Array, columns: Array) -> Array:
    """``L^-1 z`` for banded lower triangles; `columns` is shaped (columns, models, n)."""
    stacked = columns.reshape(len(columns), -1).T
    return dtbtrs(_as_lapack(band), stacked, uplo="L")[0].T.reshape(columns.shape)


def _autocovariances(phi: Array, cross: Array) -> Array:
    """gamma_0 to gamma_p, which solve ``sum_j phi_j gamma_|i - j| = cross_i``."""
    size = phi.shape[1]
    padded, lags = _padded(phi, 2 * size), np.arange(size)
    # A negative position reads a zero of the padding.
    system = padded.take(lags[:, None] - lags, axis=1)
    system[:, :, 1:] += padded.take(_index_sums(size, size)[:, 1:], axis=1)
    right = _padded(cross[:, :size], size)[..., None]
    try:
        return np.linalg.solve(system, right)[..., 0]
    except np.linalg.LinAlgError:  # several roots of phi are 1 to round-off
        return (np.linalg.pinv(system) @ right)[..., 0]


def arma_band(phi: Array, theta: Array, n: int, n_bands: int) -> Array:
    """The covariance of z over n > p rows, for innovations of variance 1."""
    size, p, width = theta.shape[1], phi.shape[1] - 1, n_bands + 1
    products = shifted(theta, width)
    of_ma = (products @ theta[..., None])[..., 0]
    band = np.repeat(of_ma[:, None], n, axis=1)
    if p:
        ar_filter = _cut_at_end(np.repeat(phi[:, None, :size], size, axis=1))
        psi = solve_lower(ar_filter, theta[None])[0]
        cross = (products @ psi[..., None])[..., 0]  # of phi(B) w_(t + i) with w_t
        gamma = _padded(_autocovariances(phi, cross)[:, :width], width)
        band[:, :p] = np.where(
            _index_sums(p, width) < p, gamma[:, None], cross[:, None]
        )
    return _cut_at_end(band)


def ar_filtered(phi: Array, w: Array) -> Array:
    """z, for differenced series of the shape (columns, models, n)."""
    p, n, z = phi.shape[1] - 1, w.shape[2], w.copy()
    for lag in np.flatnonzero(phi.any(axis=0))[1:].tolist():
        z[:, :, p:] += phi[:, lag, None] * w[:, :, p - lag : n - lag]
    return z


def times(polynomials: Array, factor: Array) -> Array:
    """Each row multiplied by one polynomial."""
    size = polynomials.shape[1]
    product = np.zeros((len(polynomials), size + len(factor) - 1))
    for lag in np.flatnonzero(factor).tolist():
        product[:, lag : lag + size] += factor[lag] * polynomials
    return product


def add_noise(band: Array, phi: Array, delta: Array, noise: Array) -> None:
    """Add the covariance that z gets from independent errors in y, of variances `noise`.

    `noise` has a value for each row of y, and `band` has room for the degree of
    ``phi delta``.
    """
    (count, n, width), p, lost = band.shape, phi.shape[1] - 1, len(delta) - 1
    whole = times(phi, delta)
    size, n_early = whole.shape[1], lost + p
    # Past the early rows, an error in y_t enters z_(t + j) with the coefficient whole_j.
    late = np.concatenate([np.zeros(size - 1 + p), noise[n_early:]])
    earlier_noise = late[_index_sums_reversed(n, size)]
    band += earlier_noise @ (shifted(whole, width) * whole[:, None]).transpose(0, 2, 1)
    n_reached = min(n, p + size)
    for row in np.flatnonzero(noise[:n_early]).tolist():
        unit = np.convolve(np.arange(lost + n_reached) == row, delta, "valid")
        z = ar_filtered(phi, np.tile(unit, (1, count, 1)))[0]
        products = (shifted(z, width) * z[:, None]).transpose(0, 2, 1)
        band[:, :n_reached] += noise[row] * products
    _cut_at_end(band)


def _index_sums_reversed(n: int, size: int) -> Array:
    return np.add.outer(np.arange(n), np.arange(size)[::-1])


def factorise(band: Array) -> Array:
    """Overwrite the covariances with their Cholesky factors, and say which have one.

    Round-off can leave none near a repeated unit root. The factor is then the identity.
    """
    count, n, width = band.shape
    is_sound, start = np.ones(count, bool), 0
    while start < count:
        failed_row = dpbtrf(_as_lapack(band[start:]), lower=1, overwrite_ab=1)[1]
        if not failed_row:
            break
        start += (failed_row - 1) // n
        band[start], is_sound[start] = np.eye(1, width), False
        start += 1
    return is_sound
