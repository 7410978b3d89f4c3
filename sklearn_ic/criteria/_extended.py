"""Criteria that also price a search among subsets of columns."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from .._fit.status import MAX_DF_PER_ROW, tiers
from .._fit.summary import FitSummary
from .._linalg import Column
from ._base import Formula, per_residual_df
from ._classical import BIC, corrected
from ._held_out import LOO


def _search_term(fit: FitSummary, most_share: float = 0.5) -> Column:
    """``2 ln C(p, s)`` for s of p columns chosen, held level past a share of them."""
    p = fit.n_offered
    s = np.minimum(fit.n_chosen, np.ceil(p * most_share))
    return 2 * (gammaln(p + 1) - gammaln(s + 1) - gammaln(p - s + 1))


@dataclass(frozen=True)
class EBIC(Formula):
    """The extended BIC, ``BIC + 2 gamma ln C(p, s)``, for s of p columns chosen.

    Parameters
    ----------
    gamma : float, default=1.0
        From 0, which gives BIC, to 1, which makes all sizes equally probable.

    References
    ----------
    Chen and Chen (2008), Biometrika 95, 759-771.
    """

    gamma: float = 1.0
    name = "ebic"
    prices_search = True
    most_share = 1.0

    def __call__(self, fit: FitSummary) -> Column:
        return BIC()(fit) + self.gamma * _search_term(fit, self.most_share)


@dataclass(frozen=True)
class CappedEBIC(EBIC):
    """``BIC + 2 gamma ln C(p, min(s, ceil(p / 2)))``.

    EBIC's search term falls again past half the columns, which favours the full
    model of a small table. Holding it level there is a heuristic of this package.

    Parameters
    ----------
    gamma : float, default=1.0
        As for :class:`EBIC`.
    """

    name = "capped_ebic"
    most_share = 0.5


@dataclass(frozen=True)
class ExtendedAICc(Formula):
    """AICc with a price for the search; the default for subsets of a linear model.

    For s of p terms chosen it is ``-2 LL + (2 k + S) n / (n - k - 1)``, where
    ``S = 2 ln C(p, min(s, ceil(p / 2)))`` is the search term of :class:`CappedEBIC`.
    In a large sample the first term costs ``2 + 2 ln p``, about what the best of p
    noise columns gains, and each term past half of them costs AIC's 2.

    For Poisson counts it is the lower of that and the same formula with a negative
    binomial likelihood about the fitted means, whose dispersion adds 1 to k. For
    successes out of several trials, the beta-binomial takes that place. While
    ``p + 1 < 0.9 n``, neither penalty exceeds ``k ln n + S``, so that a log-linear model
    can use most of a contingency table's cells. The ``c_hat`` column is Pearson's
    statistic per residual degree of freedom of the best candidate, and at least 1.

    The parts are published, and their combination is a heuristic of this package.

    Parameters
    ----------
    design_effect : float, default=1.0
        A factor on the penalty, for sampling weights. ``scoring="auto"`` estimates it
        when ``weight_type="auto"`` reads the weights as precisions, exposures aside.
        The table has it as ``design_effect``.

    References
    ----------
    Hurvich and Tsai (1989), Biometrika 76, 297-307.
    Chen and Chen (2008), Biometrika 95, 759-771.
    Lumley and Scott (2015), Journal of Survey Statistics and Methodology 3, 1-18.
    """

    design_effect: float = 1.0
    name = "extended_aicc"
    prices_search = True
    needs = ("pearson", "overdispersion_gain")
    most_fill = MAX_DF_PER_ROW

    def __call__(self, fit: FitSummary) -> Column:
        search, gain = _search_term(fit), fit.statistic("overdispersion_gain")
        # A contingency table has few rows, but each can hold thousands of counts.
        has_ceiling = ~np.isnan(gain) & (fit.n_offered + 1 < MAX_DF_PER_ROW * fit.n_obs)

        def value(log_likelihood: Column, df: Column) -> Column:
            penalty = corrected(2 * df + search, replace(fit, df=df))
            ceiling = np.where(has_ceiling, df * np.log(fit.n_obs) + search, np.inf)
            return -2 * log_likelihood + self.design_effect * np.fmin(penalty, ceiling)

        return np.fmin(
            value(fit.log_likelihood, fit.df),
            value(fit.log_likelihood + gain, fit.df + fit.n_outputs),
        )

    def shared_columns(self, fits: FitSummary) -> dict[str, float]:
        shared = (
            {} if self.design_effect == 1 else {"design_effect": self.design_effect}
        )
        if not np.isnan(fits.statistic("overdispersion_gain")).all():
            best = np.lexsort((self(fits), tiers(fits, self.most_fill)))[0]
            shared["c_hat"] = max(float(per_residual_df(fits, "pearson")[best]), 1.0)
        return shared


@dataclass(frozen=True)
class ExtendedLOO(LOO):
    """``LOO + S``; the default for subsets of other models.

    S is the search term of :class:`ExtendedAICc`. It is a heuristic of this package.
    """

    name = "extended_loo"
    prices_search = True

    def __call__(self, fit: FitSummary) -> Column:
        return fit.holdout_deviance + _search_term(fit)
