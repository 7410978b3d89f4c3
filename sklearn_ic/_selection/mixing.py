"""How much each candidate counts in an average, and the coefficients that result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._maths import Array
from .._maths.stacking import least_squares_mix, likelihood_mix
from .._maths.target import Target
from ..rules._coefficients import variances
from .base import Exploration, Inputs
from .report import SET_ASIDE

#: Holdouts are compared among this many of the best candidates.
_POOL = 100


def mixing_weights(
    method: str,
    results: Mapping[str, Any],
    explored: Exploration,
    target: Target,
    is_density: bool,
) -> Array:
    """One weight a candidate, zero for those whose share is negligible."""
    if np.isnan(results["weight"]).any() and method == "akaike":
        raise ValueError(
            "Akaike weights need a criterion, and the search ranks by a callable scorer."
        )
    if method == "akaike":
        return _pruned(results["weight"], 1e-8)
    order = np.argsort(results["rank"], kind="stable")[:_POOL]
    pool = order[~np.isin(results["status"][order], SET_ASIDE)]
    weights = np.zeros(len(results["rank"]))
    if len(pool) < 2:
        weights[order[0]] = 1
        return weights
    holdouts = np.array([explored.holdout(index) for index in pool])
    weights[pool] = _stacked(holdouts, target, is_density)
    if method == "auto" and not np.isnan(results["weight"]).any():
        # Stacking finds members that complement each other, but chases noise;
        # flattened Akaike weights are steady, but blind to that. Take half of each.
        flattened = np.sqrt(results["weight"][pool])
        weights[pool] += flattened / flattened.sum()
    return _pruned(weights / weights.sum(), 1e-3)


def _pruned(weights: Array, least: float) -> Array:
    weights = np.where(weights >= min(least, weights.max()), weights, 0)
    return weights / weights.sum()


def _stacked(holdouts: Array, target: Target, is_density: bool) -> Array:
    if is_density:
        return likelihood_mix(np.exp(holdouts - holdouts.max(axis=0)), target.weights)
    if target.classes:
        own = np.stack(
            [(holdouts * target.y)[..., block].sum(axis=-1) for block in target.blocks],
            -1,
        )
        return likelihood_mix(
            own.reshape(len(own), -1) + 1e-12,
            np.repeat(target.weights, target.n_outputs),
        )
    residuals = (holdouts - target.y) / np.sqrt(target.spread)
    residuals = (
        residuals.reshape(len(holdouts), len(target.y), -1)
        * np.sqrt(target.weights)[:, None]
    )
    return least_squares_mix(residuals.reshape(len(holdouts), -1))


def averaged_coefficients(
    members: Iterable[Inputs | None], weights: Array
) -> dict[str, Any]:
    """The fitted attributes of an average of linear models; none for other members."""
    parts: list[Array] = []
    for inputs in members:
        if (
            inputs is None
            or not hasattr(inputs.model, "intercept_")
            or not isinstance(getattr(inputs.model, "coef_", None), np.ndarray)
        ):
            return {}
        model, names = inputs.model, inputs.names
        # The intercept rides along as a last column.
        estimate, spread, has = part = np.zeros(
            (3, *model.coef_.shape[:-1], len(names) + 1)
        )
        own = np.arange(len(names))[inputs.columns]
        of_coef, of_intercept = variances(model, inputs.data)
        estimate[..., own], estimate[..., -1] = (
            model.coef_[..., : len(own)],
            np.squeeze(model.intercept_),
        )
        spread[..., own], spread[..., -1] = (
            of_coef[..., : len(own)],
            np.squeeze(of_intercept),
        )
        if parts and part.shape != parts[0].shape:
            return {}
        has[..., own] = model.coef_[..., : len(own)] != 0
        parts.append(part)
    estimates, spreads, present = np.stack(parts, axis=1)

    def average(shares: Array) -> tuple[Array, Array]:
        total = shares.sum(axis=0)
        shares = shares / np.where(total > 0, total, np.nan)
        mean = np.sum(shares * estimates, axis=0)
        return mean, np.sqrt(
            np.sum(shares * (spreads + (estimates - mean) ** 2), axis=0)
        )

    shares = weights.reshape(-1, *[1] * estimates[0].ndim)
    (full, full_se), (conditional, conditional_se) = (
        average(shares),
        average(shares * present),
    )
    return {
        "coef_": full[..., :-1],
        "coef_se_": full_se[..., :-1],
        "intercept_": full[..., -1][()],
        "intercept_se_": full_se[..., -1][()],
        "conditional_coef_": conditional[..., :-1],
        "conditional_coef_se_": conditional_se[..., :-1],
        "coef_names_": list(names),
    }
