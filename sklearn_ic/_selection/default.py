"""What ``scoring="auto"`` means for some candidates."""

import numpy as np

from .._fit.status import Tier
from .._fit.summary import FitSummary
from ..criteria import BIC, BY_NAME, LOO, AICc, AICcLOO, CautiousLOO, Criterion
from .ranking import by_criterion

#: Those whose needs "auto" asks of every fit. One that names QAICc supplies its own.
DEFAULTS = (AICcLOO(), CautiousLOO(), LOO(), BIC())


def shared_default(fits: FitSummary) -> Criterion:
    names = set(fits.default_criterion[fits.is_scored])
    # c-hat comes from the largest of several candidates, all of them Poisson or binomial.
    if names == {"aicc", "qaicc"} or (names == {"qaicc"} and len(fits.df) == 1):
        return AICc()
    return BY_NAME[names.pop()] if len(names) == 1 else LOO()


def default_criterion(fits: FitSummary) -> Criterion:
    """The one criterion that ``scoring="auto"`` uses across these candidates."""
    criterion = shared_default(fits)
    if criterion not in (AICcLOO(), CautiousLOO()):
        return criterion
    blended, plain = by_criterion(criterion, fits), by_criterion(LOO(), fits)
    if blended.tier.min() > Tier.ELIGIBLE or np.isinf(blended.values[blended.best]):
        return LOO()
    # With little noise the best fit uses most of the rows, which the blend forbids. The
    # held-out deviance, whose noise is about 2 sqrt(n), then overrules it.
    overrules = plain.delta()[blended.best] > 4 * np.sqrt(fits.n_obs[blended.best])
    overrules &= fits.df[plain.best] > fits.df[blended.best]
    return LOO() if overrules else criterion
