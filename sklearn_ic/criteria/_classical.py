"""The training deviance plus a function of k and n."""

from dataclasses import dataclass

import numpy as np

from .._fit.status import MAX_DF_PER_ROW
from .._fit.summary import FitSummary
from .._linalg import Column
from ._base import Formula, per


def corrected(penalty: Column, fit: FitSummary) -> Column:
    """Multiply a penalty by AICc's factor for small samples, ``n / (n - k - 1)``."""
    q, n = fit.n_outputs, fit.n_obs
    used = np.where(q > 1, fit.mean_df / q + q, fit.df)
    return per(penalty * n, n - used - 1)


@dataclass(frozen=True)
class AIC(Formula):
    """Akaike's criterion, ``-2 LL + 2 k``.

    References
    ----------
    Akaike (1974), IEEE Transactions on Automatic Control 19, 716-723.
    """

    name = "aic"

    def __call__(self, fit: FitSummary) -> Column:
        return -2 * fit.log_likelihood + 2 * fit.df


@dataclass(frozen=True)
class AICc(Formula):
    """``AIC + 2 k (k + 1) / (n - k - 1)``, and +inf where ``n - k - 1 <= 0``.

    With q outputs it is ``-2 LL + 2 k n / (n - d / q - q - 1)``.

    References
    ----------
    Hurvich and Tsai (1989), Biometrika 76, 297-307.
    Bedrick and Tsai (1994), Biometrics 50, 226-231.
    """

    name = "aicc"
    most_fill = MAX_DF_PER_ROW

    def __call__(self, fit: FitSummary) -> Column:
        return -2 * fit.log_likelihood + corrected(2 * fit.df, fit)


@dataclass(frozen=True)
class BIC(Formula):
    """Schwarz's criterion, ``-2 LL + k ln n``.

    References
    ----------
    Schwarz (1978), Annals of Statistics 6, 461-464.
    """

    name = "bic"

    def __call__(self, fit: FitSummary) -> Column:
        return -2 * fit.log_likelihood + fit.df * np.log(fit.n_obs)


@dataclass(frozen=True)
class HQIC(Formula):
    """Hannan and Quinn's criterion, ``-2 LL + 2 k ln ln n``; +inf for ``n <= 1``.

    References
    ----------
    Hannan and Quinn (1979), Journal of the Royal Statistical Society B 41, 190-195.
    """

    name = "hqic"

    def __call__(self, fit: FitSummary) -> Column:
        log_n = np.where(fit.n_obs <= 1, np.inf, np.log(fit.n_obs))
        return -2 * fit.log_likelihood + 2 * np.maximum(fit.df, 1e-300) * np.log(log_n)


@dataclass(frozen=True)
class Vote(Formula):
    """The majority of AIC, BIC and HQIC: ``median(AIC, BIC, HQIC)``.

    The three differ only in the constant that multiplies k, so a model that is
    lower on the middle one is lower on at least two. From n = 16 that is HQIC.
    """

    name = "vote"

    def __call__(self, fit: FitSummary) -> Column:
        return np.median([AIC()(fit), BIC()(fit), HQIC()(fit)], axis=0)
