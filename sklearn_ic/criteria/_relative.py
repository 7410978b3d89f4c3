"""Criteria that divide the misfit by a dispersion which all candidates share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from .._fit.status import MAX_DF_PER_ROW, MAX_DF_PER_ROW_LINEAR, tiers
from .._fit.summary import FitSummary
from .._linalg import Column
from ._base import Criterion, Formula, per_residual_df
from ._classical import AIC, AICc


def check_can_score_one_model(criterion: Criterion) -> None:
    if criterion.is_relative:
        raise ValueError(
            f"The criterion {criterion.name!r} takes a constant from all the candidates, so "
            "it cannot score one model alone. Give the constant, as in "
            "criteria.Cp(variance=...) or criteria.QAIC(c_hat=...), or pass the name as "
            "scoring= to a search or to compare_models, with any family= and df= beside it."
        )


def _of_largest_model(criterion: Criterion, fits: FitSummary, statistic: str) -> float:
    """A statistic per residual degree of freedom, from the largest eligible candidate."""
    if not np.ndim(fits.df):
        check_can_score_one_model(criterion)
    row = np.lexsort((-fits.mean_df, tiers(fits, MAX_DF_PER_ROW_LINEAR)))[0]
    return float(per_residual_df(fits, statistic)[row])


@dataclass(frozen=True)
class QAIC(Formula):
    """AIC for overdispersed counts, ``-2 LL / c + 2 (k + 1)``.

    At ``c = 1`` it is AIC: as in MuMIn and AICcmodavg, c is counted as a parameter
    only when it is above 1.

    Parameters
    ----------
    c_hat : float, optional
        The overdispersion c. By default, Pearson's statistic per residual degree
        of freedom of the largest candidate. A value below 1 is raised to 1. All
        candidates share it.

    References
    ----------
    Burnham and Anderson (2002), Model Selection and Multimodel Inference, 2.5.
    """

    c_hat: float | None = None
    name = "qaic"
    needs = ("pearson",)

    @property
    def is_relative(self) -> bool:  # type: ignore[override]
        return not self.c_hat

    def given(self, shared: Mapping[str, float]) -> Criterion:
        return replace(self, c_hat=self.c_hat or shared["c_hat"])

    def shared_columns(self, fits: FitSummary) -> dict[str, float]:
        return {
            "c_hat": max(self.c_hat or _of_largest_model(self, fits, "pearson"), 1.0)
        }

    def _scaled(self, fit: FitSummary) -> FitSummary:
        c_hat = self.shared_columns(fit)["c_hat"]
        # A family that estimates its own dispersion has no overdispersion.
        value = np.where(fit.n_dispersions == 0, fit.log_likelihood / c_hat, np.nan)[()]
        return FitSummary(value, fit.df + (c_hat > 1), fit.n_obs)

    def __call__(self, fit: FitSummary) -> Column:
        return AIC()(self._scaled(fit))


@dataclass(frozen=True)
class QAICc(QAIC):
    """``QAIC + 2 (k + 1) (k + 2) / (n - k - 2)``, and AICc at ``c = 1``.

    Parameters
    ----------
    c_hat : float, optional
        As for :class:`QAIC`.

    References
    ----------
    Burnham and Anderson (2002), Model Selection and Multimodel Inference, 2.5.
    """

    name = "qaicc"
    most_fill = MAX_DF_PER_ROW

    def __call__(self, fit: FitSummary) -> Column:
        return AICc()(self._scaled(fit))


@dataclass(frozen=True)
class Cp(Formula):
    """Mallows' Cp, ``RSS / s^2 - n + 2 d``. A GLM's deviance takes the place of RSS.

    Parameters
    ----------
    variance : float, optional
        ``s^2``. By default, ``RSS / (n - d)`` of the largest candidate.

    References
    ----------
    Mallows (1973), Technometrics 15, 661-675.
    """

    variance: float | None = None
    name = "cp"
    needs = ("deviance",)

    @property
    def is_relative(self) -> bool:  # type: ignore[override]
        return not self.variance

    def given(self, shared: Mapping[str, float]) -> Criterion:
        return replace(self, variance=self.variance or shared["cp_variance"])

    def shared_columns(self, fits: FitSummary) -> dict[str, float]:
        return {
            "cp_variance": self.variance
            or max(_of_largest_model(self, fits, "deviance"), 1e-280)
        }

    def __call__(self, fit: FitSummary) -> Column:
        misfit = fit.statistic("deviance") / self.shared_columns(fit)["cp_variance"]
        return misfit - fit.n_obs * fit.n_outputs + 2 * fit.mean_df
