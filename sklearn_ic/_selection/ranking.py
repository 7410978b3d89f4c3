"""Order candidates by a criterion, and weigh them."""

from typing import NamedTuple

import numpy as np

from .._fit.status import MAX_DF_PER_ROW, Tier, tiers
from .._fit.summary import FitSummary
from .._linalg import Array
from ..criteria import Criterion
from ..exceptions import NotComparableError

_ROUND_OFF = 1e-10


class Ranking(NamedTuple):
    """One criterion's view of all candidates. Lower values are better."""

    values: Array
    tier: Array
    rank: Array
    #: The values on the scale of -2 LL, or NaN where that has no meaning.
    deviance: Array

    @property
    def best(self) -> int:
        return int(self.rank.argmin())

    def delta(self) -> Array:
        lowest = self.values[self.best]
        with np.errstate(invalid="ignore"):
            return np.where(self.values == lowest, 0.0, self.values - lowest)

    def weights(self) -> Array:
        """Akaike weights, over the candidates of the best one's tier."""
        lowest = self.deviance[self.best]
        if np.isnan(lowest):
            return np.full(len(self.rank), np.nan)
        if np.isinf(lowest):
            return (self.rank == 1) / np.sum(self.rank == 1)
        gap = np.where(
            self.tier == self.tier[self.best], self.deviance - lowest, np.inf
        )
        odds = np.exp(-gap / 2)
        return odds / odds.sum()


def by_criterion(criterion: Criterion, fits: FitSummary) -> Ranking:
    values = np.asarray(criterion.values(fits), dtype=float)
    deviance = criterion.as_deviance(values, fits)
    tier = np.where(np.isnan(values), Tier.FAILED, tiers(fits, criterion.most_fill))
    return Ranking(values, tier, _ranks(tier, _Key(deviance), _Key(fits.df)), deviance)


def by_score(scores: Array, fits: FitSummary) -> Ranking:
    tier = np.where(np.isnan(scores), Tier.FAILED, tiers(fits, MAX_DF_PER_ROW))
    rank = _ranks(tier, _Key(-scores, 0), _Key(fits.df))
    return Ranking(-scores, tier, rank, np.full(len(scores), np.nan))


def by_metric(estimates: Array, fits: FitSummary) -> Ranking:
    """Ties go to the most refits, then the lowest Brier score, then the fewest df."""
    means, n_refits, briers = np.transpose(
        [(e.mean, e.n_refits, e.brier) if e else (np.nan, 0, 0) for e in estimates]
    )
    tier = np.where(np.isnan(means), Tier.FAILED, tiers(fits, None))
    keys = _Key(-means, 1e-12, 0), _Key(-n_refits), _Key(briers), _Key(fits.df)
    return Ranking(-means, tier, _ranks(tier, *keys), np.full(len(means), np.nan))


class _Key(NamedTuple):
    """Values to sort by. They are equal within ``tolerance * max(|value|, floor)``."""

    values: Array
    tolerance: float = _ROUND_OFF
    floor: float = 1.0

    def starts(self, order: Array) -> Array:
        """Mark each value, in this order, that is clearly above the one before it."""
        ordered = self.values[order]
        with np.errstate(invalid="ignore"):
            margin = self.tolerance * np.maximum(np.abs(ordered[:-1]), self.floor)
            return np.concatenate([[True], ordered[1:] > ordered[:-1] + margin])


def _ranks(tier: Array, *keys: _Key) -> Array:
    """Rank by tier, and break ties by each key in turn; equals share a rank."""
    order = np.argsort(tier, kind="stable")
    first = _Key(tier).starts(order)
    for key in keys:
        if not first.all():
            order = order[np.lexsort((key.values[order], np.cumsum(first)))]
            first |= key.starts(order)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.maximum.accumulate(first * np.arange(1, len(order) + 1))
    return rank


def check_comparable(fits: FitSummary) -> None:
    scored = fits.is_scored
    kinds = sorted(set(fits.kind[scored]))
    if len(kinds) > 1:
        advice = (
            "Score them all under one likelihood with family=, or search them apart."
        )
        if not fits.has_jacobian.all():
            advice = (
                "A transform that is not smooth and one to one has no Jacobian. Give "
                "every candidate the same one, or choose it by another method."
            )
        raise NotComparableError(
            f"The likelihoods are of different things: {'; '.join(kinds[:4])}. {advice}"
        )
    sizes = fits.n_obs[scored]
    if len(sizes) and (
        np.ptp(sizes) > 1e-9 * sizes[0] or len(set(fits.weight_type[scored])) > 1
    ):
        raise NotComparableError(
            f"The models are not scored on the same rows and weights: n runs from "
            f"{sizes.min():g} to {sizes.max():g}. Give each the same rows and sample "
            "weights, and set weight_type."
        )
