"""How much each candidate counts in an average."""

import numpy as np

from .._fit.status import DOUBTFUL, Tier
from .._likelihood.calibration import of_observed_class
from .._likelihood.stacking import least_squares_mix, likelihood_mix
from .._likelihood.target import Target
from .._linalg import Array
from .exploration import Exploration
from .ranking import Ranking

#: Holdouts are compared among this many of the best candidates.
_POOL = 100
#: The same, where that takes five refits of each.
_REFITTED_POOL = 20


def mixing_weights(
    method: str,
    ranking: Ranking,
    explored: Exploration,
    target: Target,
    is_density: bool,
    standard_error: float,
) -> Array:
    """One weight a candidate, zero for those whose share is negligible.

    `standard_error` is that of the best one's metric, or NaN if no metric decides.
    """
    by_criterion = not np.isnan(ranking.deviance[ranking.best])
    if method == "akaike":
        if not by_criterion:
            raise ValueError(
                "Akaike weights need a criterion, not a metric or a callable."
            )
        return _pruned(ranking.weights(), 1e-8)
    order = np.argsort(ranking.rank, kind="stable")[:_POOL]
    order = order[np.isfinite(ranking.values[order])]
    pool = order[ranking.tier[order] == Tier.ELIGIBLE]
    weights = np.zeros(len(ranking.rank))
    is_refitted = np.any(explored.outcome.fits.holdout_method[pool] == "refit")
    stacked = pool[:_REFITTED_POOL] if is_refitted else pool
    if len(stacked) > 1:
        stacked, holdouts, rows = explored.holdouts(stacked)
    if len(stacked) < 2:
        weights[ranking.best] = 1
        return weights
    held_out = target.take(rows)
    if method == "stacking" or not (by_criterion or standard_error > 0):
        weights[stacked] = _stacked(holdouts, held_out, is_density)
        return _pruned(weights, 1e-3)
    # Stacking finds members that complement each other, but chases noise. Weights that
    # fall by the criterion's own noise, which grows as the root of n, are steady but
    # blind to that. So take half of each.
    sizes = None
    if by_criterion:
        # Stacking could give one of these nearly all the weight, and the criterion cannot.
        is_doubtful = explored.outcome.fits.status[order] == DOUBTFUL.status
        pool = np.append(pool, order[is_doubtful])
        delta = ranking.deviance[pool] - ranking.deviance[pool[0]]
        steady = np.exp(-delta / np.sqrt(target.n_obs))
        # The plain held-out deviance of one that left the race rests on fewer rows.
        held_out_deviance = explored.outcome.fits.holdout_deviance[pool]
        if not np.array_equal(ranking.deviance[pool], held_out_deviance):
            sizes = delta[np.isin(pool, stacked)] / target.n_obs
    else:  # the same rule, since a normal deviance has the standard error sqrt(2 n)
        steady = np.exp(-np.sqrt(2) * ranking.delta()[pool] / standard_error)
    weights[pool] = steady / steady.sum()
    weights[stacked] += _stacked(holdouts, held_out, is_density, sizes)
    return _pruned(weights / 2, 1e-3)


def _pruned(weights: Array, least: float) -> Array:
    weights = np.where(weights >= min(least, weights.max()), weights, 0)
    return weights / weights.sum()


def _stacked(
    holdouts: Array,
    target: Target,
    is_density: bool,
    delta_per_row: Array | None = None,
) -> Array:
    if is_density:
        return likelihood_mix(np.exp(holdouts - holdouts.max(axis=0)), target.weights)
    if target.classes:
        observed = np.array([of_observed_class(p, target) for p in holdouts])
        return likelihood_mix(
            observed.reshape(len(observed), -1) + 1e-12,
            np.repeat(target.weights, target.n_outputs),
        )
    residuals = (holdouts - target.y) / np.sqrt(target.spread)
    residuals = (
        residuals.reshape(len(holdouts), len(target.y), -1)
        * np.sqrt(target.weights)[:, None]
    )
    residuals = residuals.reshape(len(holdouts), -1)
    if delta_per_row is not None:
        # Keep the pattern of each member's errors, at the size that the criterion
        # expects: holdouts alone miss a member's risk of extrapolating.
        size = np.exp(np.minimum(delta_per_row / (2 * target.n_outputs), 20))
        residuals *= (size / (np.linalg.norm(residuals, axis=1) + 1e-300))[:, None]
    return least_squares_mix(residuals)
