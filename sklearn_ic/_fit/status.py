"""What can be wrong with a fit, and which faults keep it from winning."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .._linalg import Array
from .summary import FitSummary


class Flag(NamedTuple):
    """A word for what is wrong with a fit, and a sentence that explains it."""

    status: str
    reason: str


OK = Flag("ok", "")
EXACT = Flag("exact", "It fits the target exactly, so its variance is held at a floor.")
SINGULAR = Flag(
    "collapsed",
    "The residual covariance is singular: an output is fitted exactly or is a "
    "combination of the others.",
)
COLLAPSED = Flag(
    "collapsed",
    "The density has shrunk onto a few points or repeated values, so its "
    "likelihood measures the rounding of the data, not its shape.",
)
SEPARATED = Flag(
    "separated",
    "The classes are separated, so the likelihood has no maximum and the "
    "coefficients are arbitrary in size.",
)
UNCONVERGED = Flag("unconverged", "The solver stopped at max_iter before it converged.")
DOUBTFUL = Flag(
    "doubtful",
    "A model of this kind, such as one of the logarithm, must lead by 10 to win. It "
    "counts in an average with the default weights.",
)
#: The statuses of candidates that win only if no other is left.
SET_ASIDE = ("failed", "saturated", "collapsed", "doubtful")

#: No criterion of the training likelihood is trusted above this df / n.
MAX_DF_PER_ROW = 0.9
#: The same for AIC and the others whose penalty is linear in df.
MAX_DF_PER_ROW_LINEAR = 0.5


class Tier(IntEnum):
    """Candidates are ranked by tier first."""

    ELIGIBLE = 0
    NEAR_INTERPOLATION = 1
    DEGENERATE = 2
    FAILED = 3


def interpolates(fits: FitSummary, max_df_per_row: float) -> Array:
    """Mark the fits with no residual df, or with more df a row than the limit.

    The limit applies only to models that could interpolate, so that least squares
    on given columns ranks as in R.
    """
    used = fits.mean_df / np.where(fits.n_free > 0, fits.n_free, np.inf)
    too_near = used > max_df_per_row * fits.n_obs
    if max_df_per_row > MAX_DF_PER_ROW_LINEAR:
        too_near &= ~fits.is_classifier
    else:
        # A hat trace shrinks as the classes separate, so it hides this interpolation.
        too_near |= fits.separates_classes
    return (used > fits.n_obs - 1 + 1e-6) | (fits.can_interpolate & too_near)


def _is_undetermined(fits: FitSummary) -> Array:
    """Mark the lassos with a coefficient for every row, whose choice is the solver's."""
    has_all = fits.n_chosen >= fits.n_free * (fits.n_obs - 1)
    return has_all & (fits.df_method == "exact") & interpolates(fits, 1.0)


def _is_singular(fits: FitSummary) -> Array:
    return fits.at_floor & (fits.n_outputs > 1)


def tiers(fits: FitSummary, max_df_per_row: float | None) -> Array:
    """Grade stacked fits. With no limit, the training likelihood plays no part."""
    tier = np.full(len(fits.df), Tier.ELIGIBLE)
    if max_df_per_row is not None:
        tier[interpolates(fits, max_df_per_row)] = Tier.NEAR_INTERPOLATION
        tier[interpolates(fits, MAX_DF_PER_ROW) | _is_singular(fits)] = Tier.DEGENERATE
    tier[_is_undetermined(fits)] = Tier.DEGENERATE
    for word in set(fits.status).intersection(SET_ASIDE):
        tier[fits.status == word] = Tier.FAILED if word == "failed" else Tier.DEGENERATE
    return tier


def statuses(fits: FitSummary, max_df_per_row: float | None) -> tuple[Array, Array]:
    """The status and the reason of stacked fits, under a criterion with this limit.

    With no limit, a fit whose training likelihood is meaningless keeps its status,
    and only its reason says so.
    """
    status, reason = fits.status.copy(), fits.reason.copy()
    has_failed = fits.status == "failed"
    at_floor, singular = fits.at_floor & ~has_failed, _is_singular(fits) & ~has_failed
    saturated = interpolates(fits, max_df_per_row or MAX_DF_PER_ROW) & ~has_failed
    exact = at_floor & ~singular & ~saturated
    status[exact], reason[exact] = EXACT
    if max_df_per_row is None:
        undetermined = saturated & _is_undetermined(fits)
        singular, saturated = singular & (status == "ok"), saturated & (status == "ok")
        status[undetermined], saturated = "saturated", saturated | undetermined
    else:
        status[singular], status[saturated] = SINGULAR.status, "saturated"
    reason[singular] = SINGULAR.reason
    reason[saturated] = [
        f"It has {df:.1f} degrees of freedom for {n:g} rows, and its training "
        "likelihood measures interpolation."
        for df, n in zip(fits.mean_df[saturated], fits.n_obs[saturated], strict=True)
    ]
    return status, reason
