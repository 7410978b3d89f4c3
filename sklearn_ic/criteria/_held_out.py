"""Criteria that read leverages or held-out predictions."""

from dataclasses import dataclass

import numpy as np

from .._fit.status import MAX_DF_PER_ROW
from .._fit.summary import FitSummary
from .._linalg import Column
from ._base import Formula, per
from ._classical import AICc


@dataclass(frozen=True)
class AICcLeverage(Formula):
    """``AICc + max(0, sum h^2 / (1 - h) - d^2 / (n - d))``, with leverages h.

    AICc assumes equal leverages. The added term prices the variance that unequal
    ones cause at new inputs. It is a heuristic of this package, not a published
    criterion.
    """

    name = "aicc_leverage"
    needs = ("leverage_sum",)
    most_fill = MAX_DF_PER_ROW

    def __call__(self, fit: FitSummary) -> Column:
        outputs = fit.n_outputs
        d = fit.mean_df / outputs
        equal = per(d * d, fit.n_obs - d)
        return AICc()(fit) + outputs * np.fmax(0, fit.statistic("leverage_sum") - equal)


@dataclass(frozen=True)
class LOO(Formula):
    """The held-out deviance, ``-2 sum ln p(y_i | a fit without row i)``.

    Normal errors give ``n ln(2 pi e PRESS / n)``. The predictions are exact
    leave-one-out for linear smoothers and neighbours, one Newton step for GLMs and
    the lasso, out-of-bag for bagged models, and otherwise from refits without a fifth
    of the rows. With groups or given splits, those are left out instead, and the sum is
    scaled to n rows. :class:`~sklearn_ic.families.Categorical` says how classifiers are
    judged.

    References
    ----------
    Rahnama Rad and Maleki (2020), Journal of the Royal Statistical Society B 82,
    965-996.
    """

    name = "loo"
    uses_holdout = True
    most_fill = None

    def __call__(self, fit: FitSummary) -> Column:
        return fit.holdout_deviance


@dataclass(frozen=True)
class AICcLOO(Formula):
    """The mean of :class:`AICcLeverage` and :class:`LOO`; the default for smoothers.

    Both estimate the deviance on new rows. The first is steady but trusts the
    model, the second assumes little but is noisy, and their mean chooses better
    than either. It is a heuristic of this package.
    """

    name = "aicc_loo"
    needs = ("leverage_sum",)
    uses_holdout = True
    most_fill = MAX_DF_PER_ROW

    def __call__(self, fit: FitSummary) -> Column:
        return (AICcLeverage()(fit) + LOO()(fit)) / 2


@dataclass(frozen=True)
class CautiousLOO(Formula):
    """:class:`LOO` plus a term for the variance of the fit; the default for GLMs.

    In a logistic or Poisson regression, a row's loss at its held-out linear predictor
    m becomes the mean loss over ``N(m, v / 2)``. Here v is the posterior variance of m,
    times any overdispersion of counts. With many rows this adds about ``k / 2``, and
    near separation or extrapolation far more. Other models get no added term. It is a
    heuristic of this package.
    """

    name = "cautious_loo"
    needs = ("caution",)
    uses_holdout = True
    most_fill = None

    def __call__(self, fit: FitSummary) -> Column:
        return fit.holdout_deviance + np.nan_to_num(fit.statistic("caution"))
