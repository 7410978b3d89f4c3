"""The test of stationarity of Kwiatkowski, Phillips, Schmidt and Shin (KPSS)."""

import numpy as np

from .._linalg import Array
from .series import Series
from .specification import Specification

#: The upper 1% point under stationarity about a level.
_CRITICAL_VALUE = 0.739


def kpss(residuals: Array) -> float:
    """``sum S_t^2 / (n^2 s^2)``, for the partial sums S of residuals whose mean is 0.

    s^2 is their long-run variance by Bartlett's weights, up to the lag ``4 (n / 100)^(1/4)``,
    as in R's ``tseries::kpss.test``.
    """
    n = len(residuals)
    n_lags = int(4 * (n / 100) ** 0.25)
    variance = residuals @ residuals + 2 * sum(
        (1 - lag / (n_lags + 1)) * (residuals[lag:] @ residuals[:-lag])
        for lag in range(1, n_lags + 1)
    )
    return float(np.sum(np.cumsum(residuals) ** 2) / (n * variance + 1e-300))


def seems_integrated(series: Series, d: int, is_log: bool) -> bool:
    """Whether the test rejects for the errors of the regression, after d differences."""
    model = Specification(d=d, has_constant=True, is_log=is_log)
    if series.shortfall(model):
        return False
    residuals = series.regression(model).columns[-1][
        series.differencing(model).is_scored
    ]
    return kpss(residuals - residuals.mean()) > _CRITICAL_VALUE
