"""The test for autocorrelation in a model's residuals."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtrc

from .._linalg import Array

#: With fewer residuals the statistic is far from chi-squared.
_MIN_RESIDUALS = 10


class LjungBox(NamedTuple):
    statistic: float
    n_lags: int
    df: int

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.df, self.statistic))

    @property
    def rejects(self) -> bool:
        return self.p_value < 0.05


def ljung_box(residuals: Array, n_fitted: int, period: int) -> LjungBox | None:
    """``n (n + 2) sum r_k^2 / n_k``, with n_k pairs of residuals at the lag k.

    `residuals` has the shape (rows, q), with NaN where there is none. For several series,
    r_k^2 is the sum of all squared cross-correlations of the decorrelated residuals. The
    model has `n_fitted` autoregressive and moving-average lags. As in R's
    ``forecast::checkresiduals``, the test takes 10 lags or two seasons, at most n / 5, and
    at least 3 more than `n_fitted`.
    """
    is_known = ~np.isnan(residuals[:, 0])
    n = int(is_known.sum())
    n_lags = max(min(2 * period if period > 1 else 10, round(n / 5)), n_fitted + 3)
    if n < max(_MIN_RESIDUALS, 2 * n_lags):
        return None
    centred = residuals[is_known] - residuals[is_known].mean(axis=0)
    sizes = np.abs(centred).max(axis=0)
    if not sizes.all():
        return None
    basis = orth(centred / sizes)
    white = np.zeros((len(residuals), basis.shape[1]))
    white[is_known] = basis
    total = sum(
        np.sum((white[k:].T @ white[:-k]) ** 2)
        / max(np.count_nonzero(is_known[k:] & is_known[:-k]), 1)
        for k in range(1, n_lags + 1)
    )
    df = basis.shape[1] ** 2 * (n_lags - n_fitted)
    return LjungBox(float(n * (n + 2) * total), n_lags, df)


def residual_notes(residuals: Array, n_fitted: int, period: int) -> list[str]:
    test = ljung_box(residuals, n_fitted, period)
    if test is None:
        return []
    verdict = (
        "so the model misses some pattern, and its intervals may be wrong"
        if test.rejects
        else "so they show no clear autocorrelation"
    )
    return [
        f"The Ljung-Box test of the winner's residuals at {test.n_lags} lags has "
        f"Q = {test.statistic:.1f} on {test.df} df and p = {test.p_value:.2g}, {verdict}."
    ]
