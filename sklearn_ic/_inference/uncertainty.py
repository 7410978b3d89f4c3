"""What intervals need to know of a fit, beyond the fitted model. It is stored."""

from typing import TypedDict

import numpy as np

from .._likelihood.target import Target
from .._linalg import Array
from ..families import Binomial, Categorical, Family

STORED_WITHOUT_UNCERTAINTY = (
    "This was fitted by a release before 0.6, which kept no variances. Fit it again."
)


class Uncertainty(TypedDict, total=False):
    """A plain dict, with a key for each thing that is known."""

    #: The names of the model's input columns, where it does not have them; and of y's.
    input_names: list[str]
    output_names: list[str]
    is_penalised: bool
    #: Of the intercept and the p coefficients: (outputs, 1 + p), NaN where not estimable.
    variances: Array
    #: T for which ``T T'`` is the covariance of the intercept, the coefficients of `columns`,
    #: and any log factor on the mean. Unlike that, it keeps its digits on collinear columns.
    root: Array
    columns: Array
    #: phi, which is already in the variances, and whether intervals allow for its being
    #: estimated, by Student's t with the residual degrees of freedom.
    dispersion: float
    uses_t: bool
    residual_df: float
    #: For Poisson or binomial counts, Pearson's statistic per residual degree of freedom.
    overdispersion: float
    #: For each group of a random intercept: the variance of its intercept given the
    #: coefficients, and what that takes from a row of [1, X], shape (groups, 1 + p).
    group_variances: Array
    group_shifts: Array
    #: Shape (2, p): the model's column is ``slope * x + shift`` of the x that is reported.
    rescaling: Array


def interval_df(known: Uncertainty) -> float:
    """That of the t distribution for one model's intervals."""
    return known["residual_df"] if known.get("uses_t") else np.inf


def dispersion_of(
    family: Family, target: Target, pearson: float, df: float, c_hat: float | None
) -> Uncertainty:
    """phi of a GLM: Pearson's statistic per residual degree of freedom, as in R.

    Where the family fixes phi at 1, it is `c_hat`. If that is None, counts get their own
    phi, at least 1.
    """
    residual_df = target.n_obs - df
    ratio = pearson / residual_df if residual_df > 1e-6 else np.nan
    if family.n_dispersions(target):
        return Uncertainty(dispersion=ratio, uses_t=True, residual_df=residual_df)
    is_binary = isinstance(family, Categorical) or (
        family == Binomial() and np.max(target.n_trials) == 1
    )
    phi = c_hat or (1.0 if is_binary else float(np.fmax(ratio, 1)))
    known = Uncertainty(dispersion=phi, uses_t=phi > 1, residual_df=residual_df)
    if not is_binary:
        known["overdispersion"] = ratio
    return known
