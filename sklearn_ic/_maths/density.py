"""What a rule says of a fitted density, and its reduction to a summary."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from . import Array
from .status import OK, Flag
from .summary import FitSummary
from .target import Target


@dataclass
class Density:
    """A fitted density of X. Rules for estimators without a target return one.

    Attributes
    ----------
    log_density : ndarray
        The log density of each training row.
    df : float
        The number of free parameters. By default, the log-likelihood that is
        lost by leaving each row out.
    holdout : ndarray
        Each row's log density under a fit that did not see it.
    flag : tuple of str
        A status and its reason.
    statistics : dict
        Functions that give further statistics by name, such as ``"entropy"``.
    """

    log_density: Array
    df: float | None = None
    holdout: Array | None = None
    flag: Flag = OK
    statistics: Mapping[str, Callable[[], float]] = field(default_factory=dict)


@dataclass
class DensityExplanation:
    """A density, with the rows and the space that it is of."""

    described: Density
    target: Target
    log_jacobian: float = 0.0
    space: str = "X"
    df_method: str = "exact"

    def out_of_sample(self) -> Array:
        """Each row's holdout log density, up to a constant that all rows share."""
        described, n = self.described, self.target.n_obs
        if described.holdout is not None:
            return described.holdout + self.log_jacobian / n
        return described.log_density + (self.log_jacobian - (described.df or 0)) / n

    def summarise(self, needs: Collection[str]) -> FitSummary:
        described, target = self.described, self.target
        value = target.total(described.log_density) + self.log_jacobian
        left_out = target.total(self.out_of_sample())
        counted = described.df is not None
        own = described.statistics
        return FitSummary(
            value,
            described.df if counted else max(value - left_out, 0.0),
            target.n_obs,
            f"the density of {self.space}",
            *described.flag,
            self.df_method if counted else "estimated",
            target.weight_type,
            {
                "loo": -2 * left_out,
                "parametric": float(counted),
                **{name: own[name]() for name in needs if name in own},
            },
        )
