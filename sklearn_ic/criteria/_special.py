"""Criteria that need a statistic which only some kinds of model have."""

from dataclasses import dataclass

import numpy as np

from .._fit.status import MAX_DF_PER_ROW
from .._fit.summary import FitSummary
from .._linalg import Array, Column
from ._base import Formula, per
from ._classical import BIC


@dataclass(frozen=True)
class GCV(Formula):
    """Generalised cross-validation, ``n RSS / (n - d)^2``, or with a GLM's deviance.

    References
    ----------
    Craven and Wahba (1979), Numerische Mathematik 31, 377-403.
    """

    name = "gcv"
    needs = ("deviance",)

    def __call__(self, fit: FitSummary) -> Column:
        n = fit.n_obs * fit.n_outputs
        residual_df = np.maximum(n - fit.mean_df, 0)
        return per(n * fit.statistic("deviance"), residual_df**2)

    def as_deviance(self, values: Array, fits: FitSummary) -> Array:
        return fits.n_obs * np.log(np.maximum(values, 1e-300))


@dataclass(frozen=True)
class ICL(Formula):
    """The integrated completed likelihood of a mixture, ``BIC - 2 sum ln max_j z_ij``.

    ``z_ij`` is the probability that row i belongs to component j.

    References
    ----------
    Biernacki, Celeux and Govaert (2000), IEEE Transactions on Pattern Analysis and
    Machine Intelligence 22, 719-725.
    """

    name = "icl"
    needs = ("entropy",)

    def __call__(self, fit: FitSummary) -> Column:
        return BIC()(fit) + 2 * fit.statistic("entropy")


@dataclass(frozen=True)
class TIC(Formula):
    """Takeuchi's criterion, ``-2 LL + 2 tr(J^-1 K)``, for linear models and GLMs.

    J is the (penalised) Fisher information and K the sum of the rows' squared
    scores. The trace is near k when the family is right.

    References
    ----------
    Takeuchi (1976), Suri-Kagaku 153, 12-18.
    """

    name = "tic"
    needs = ("score_trace",)

    def __call__(self, fit: FitSummary) -> Column:
        return -2 * fit.log_likelihood + 2 * fit.statistic("score_trace")


@dataclass(frozen=True)
class Marginal(Formula):
    """``-2 ln p(y | X)``, with the coefficients integrated out under their prior.

    For ridge and kernel ridge, ``y ~ N(mean, s^2 (I + K / alpha))`` at the best
    ``s^2``. Bayesian ridge and Gaussian processes use their own variances.

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, 5.4.
    """

    name = "marginal"
    needs = ("marginal",)
    most_fill = MAX_DF_PER_ROW

    def __call__(self, fit: FitSummary) -> Column:
        return fit.statistic("marginal")
