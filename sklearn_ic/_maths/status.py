"""What can be wrong with a fit, and which faults take it out of the race."""

from typing import NamedTuple

import numpy as np

from . import Array, Column
from .summary import FitSummary


class Flag(NamedTuple):
    """A word for what is wrong with a fit, and a sentence that explains it."""

    status: str
    reason: str


OK = Flag("ok", "")
SATURATED = Flag(
    "saturated",
    "It uses up nearly all that the rows can tell, so its likelihood measures "
    "interpolation.",
)
EXACT = Flag("exact", "It fits the target exactly, so its variance is held at a floor.")
SINGULAR = Flag(
    "collapsed",
    "The residual covariance is singular: an output is fitted exactly or is a "
    "combination of the others.",
)
SEPARATED = Flag(
    "separated",
    "The classes are separated, so the likelihood has no maximum and the "
    "coefficients are arbitrary in size.",
)
UNCONVERGED = Flag("unconverged", "The solver stopped at max_iter before it converged.")

#: A model that could interpolate is saturated beyond this share of n, whatever
#: the criterion.
MOST_FILL = 0.9


def raise_flag(
    status: Column, reason: Column, where: Column, flag: Flag
) -> tuple[Column, Column]:
    """Overwrite status and reason where a condition holds."""
    if np.ndim(where) == 0:
        return flag if where else (status, reason)
    if not where.any():
        return status, reason
    # Object arrays share one string, where text arrays would copy it to every row.
    word, sentence = (np.array(text, dtype=object) for text in flag)
    return np.where(where, word, status), np.where(where, sentence, reason)


def overfilled(fits: FitSummary, most_fill: float) -> Array:
    """Mark the fits that lie too near interpolation for one criterion."""
    return fits.statistic("fill") > most_fill


def tiers(fits: FitSummary, most_fill: float = MOST_FILL) -> Array:
    """Grade stacked fits: 0 in the race, 1 near interpolation, 2 degenerate, 3 failed."""
    tier = overfilled(fits, most_fill).astype(int)
    tier[(fits.status == "saturated") | (fits.status == "collapsed")] = 2
    tier[fits.status == "failed"] = 3
    return tier
