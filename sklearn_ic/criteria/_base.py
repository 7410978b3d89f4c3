"""What every criterion has."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from .._fit.status import MAX_DF_PER_ROW_LINEAR
from .._fit.summary import FitSummary, take
from .._linalg import Array, Column


class Criterion(ABC):
    """Base class of criteria: give a `name` and implement ``__call__``.

    Attributes
    ----------
    name : str
        The criterion's column in ``cv_results_``.
    needs : tuple of str
        The statistics that it reads from ``fit.statistics``.
    uses_holdout : bool
        Whether it reads ``fit.holdout_deviance``, which may take refits.
    most_fill : float or None
        A model that could interpolate is set aside when d / n is above this. A
        penalty that is linear in k cannot be trusted beyond one half. None suits a
        criterion in which the training likelihood plays no part.
    is_relative : bool
        Whether a candidate's value depends on the other candidates. Such a criterion
        cannot score one model alone.
    prices_search : bool
        Whether it adds a term for the number of subsets that a model was chosen among.
    """

    name: str = "criterion"
    needs: tuple[str, ...] = ()
    uses_holdout: bool = False
    most_fill: float | None = MAX_DF_PER_ROW_LINEAR
    is_relative: bool = False
    prices_search: bool = False

    @abstractmethod
    def __call__(self, fit: FitSummary) -> Column:
        """Return the criterion of one fit."""

    def values(self, fits: FitSummary) -> Array:
        """Return the criterion of every candidate, given arrays in each field."""
        scored = np.flatnonzero(fits.is_scored).tolist()
        values = np.full(len(fits.df), np.nan)
        values[scored] = [self(take(fits, row)) for row in scored]
        return values

    def as_deviance(self, values: Array, fits: FitSummary) -> Array:
        """Put values on the scale of -2 LL, on which weights are formed."""
        return values

    def shared_columns(self, fits: FitSummary) -> dict[str, float]:
        """Return the estimates that all candidates share, for the table."""
        return {}

    def given(self, shared: Mapping[str, float]) -> Criterion:
        """Return this criterion with the estimates of `shared_columns` held fixed."""
        return self


class Formula(Criterion):
    """A criterion whose formula works on arrays as it does on numbers."""

    def values(self, fits: FitSummary) -> Array:
        return self(fits)


def per(numerator: Column, residual_df: Column) -> Column:
    """Divide, giving +inf where no degrees of freedom are left."""
    ratio = numerator / np.maximum(residual_df, 1e-9)
    return np.where(residual_df <= 1e-9, np.inf, ratio)[()]


def per_residual_df(fits: FitSummary, statistic: str) -> Column:
    return per(fits.statistic(statistic), fits.n_obs * fits.n_outputs - fits.mean_df)
