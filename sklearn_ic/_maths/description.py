"""What a rule says of a fitted predictor, and its reduction to a summary."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq

from . import Array, Column
from .families import LEAST_PROBABILITY, Categorical, Family, Gaussian, Profile, Tweedie
from .softmax import normalised
from .status import EXACT, MOST_FILL, OK, SATURATED, SINGULAR, Flag, raise_flag
from .summary import FitSummary
from .target import Target, along_rows

#: Keeps ``1 / (1 - h)`` finite for a row that is fitted by a parameter of its own.
MOST_LEVERAGE = 1 - 1e-9
_MOST_PRICED_LEVERAGE = 0.99
#: A model that adapts to y has uneven leverages, and those cost more on new rows
#: than even ones of the same sum. The power was chosen on half of the benchmark.
_UNEVENNESS = 1.2


@dataclass
class Description:
    """How a fitted predictor spends its degrees of freedom. Rules return one.

    Every field is optional; what is left out is worked out from the estimator.

    Attributes
    ----------
    df : float
        The effective degrees of freedom of the predictions, intercept included
        and dispersion left out. By default they follow from `holdout`, or are
        estimated by refitting on perturbed targets.
    family : str, float or callable
        As the `family` of a search.
    prediction : ndarray
        Means, or one column of probabilities a class, on the training rows.
    leverage : callable
        Returns each row's leverage per unit of sample weight.
    holdout : callable
        Returns each row's prediction from a fit that did not see it.
    extra_df : float
        Further fitted parameters, such as those of a link or a kernel.
    capacity : float
        The most degrees of freedom that the model could reach at any setting.
        One that could interpolate is set aside when it comes near to doing so.
    df_method : {"exact", "estimated", "given"}
        How `df` was found.
    flag : tuple of str
        A status and its reason.
    statistics : dict
        Functions that give further statistics by name, such as ``"marginal"``.
    """

    df: Any = None
    family: Any = None
    prediction: Any = None
    leverage: Callable[[], Array] | None = None
    holdout: Callable[[], Array] | None = None
    extra_df: float = 0.0
    capacity: float = 0.0
    df_method: str = "exact"
    flag: Flag = OK
    statistics: Mapping[str, Callable[[], float]] = field(default_factory=dict)


def leverage_sum(counts: Array, leverage: Array) -> Column:
    """``sum h^2 / (1 - h)`` down the rows."""
    leverage = np.minimum(leverage, _MOST_PRICED_LEVERAGE)
    return counts @ (leverage * leverage / (1 - leverage))


def assemble(
    profile: Profile,
    mean_df: Column,
    family: Family,
    target: Target,
    statistics: Mapping[str, Column],
    described: Description,
) -> FitSummary:
    """Count the parameters and judge the status of one fit, or of many at once."""
    n = target.n_obs
    if target.classes:
        n_free = target.y.shape[1] - target.n_outputs
        used = mean_df / max(n_free, 1)
    else:
        used = mean_df / target.n_outputs
    fill = used / n * (described.capacity >= MOST_FILL * n)
    if target.classes and described.capacity >= MOST_FILL * n:
        # A trace shrinks as the classes separate, so it hides this interpolation.
        null = family.profile(target, np.broadcast_to(target.mean, target.y.shape))
        explained = 1 - profile.log_likelihood / min(null.log_likelihood, -1e-300)
        fill = np.minimum(np.maximum(fill, 0.55 * (explained > 0.9)), MOST_FILL)
    status, reason = described.flag
    at_floor = SINGULAR if target.n_outputs > 1 else EXACT
    status, reason = raise_flag(status, reason, profile.at_floor, at_floor)
    no_room = (used > n - 1 + 1e-6) | (fill > MOST_FILL)
    status, reason = raise_flag(status, reason, no_room, SATURATED)
    return FitSummary(
        profile.log_likelihood,
        mean_df + described.extra_df + family.n_dispersions(target),
        n,
        family.kind(target),
        status,
        reason,
        described.df_method,
        target.weight_type,
        {
            "mean_df": mean_df,
            "fill": fill,
            "n_outputs": target.n_outputs,
            "n_dispersions": family.n_dispersions(target),
            **statistics,
        },
    )


@dataclass
class Explanation:
    """A complete description, with the target that it explains."""

    described: Description
    target: Target
    #: For a transformed target: the summed log derivative, and the way back.
    log_jacobian: float = 0.0
    inverse: Callable[[Array], Array] | None = None
    #: Names the transform, if there is no Jacobian to undo it.
    space: str = ""
    #: A slower measure of complexity that replaces `df` in out-of-sample estimates.
    optimism: Callable[[], float] | None = None

    def changed(self, **fields: Any) -> Explanation:
        return replace(self, described=replace(self.described, **fields))

    def charged(self, df: float) -> Explanation:
        """Add degrees of freedom that no one row can be blamed for."""
        before, target, mu = self, self.target, self.described.prediction

        def holdout() -> Array:
            if target.classes:
                return _discounted(before.holdout, target, df)
            left = max(target.n_obs * target.n_outputs - before.described.df, df)
            share = np.full(len(mu), min(df / left, MOST_LEVERAGE))
            return self.described.family.without_own_row(target, before.holdout, share)

        return self.changed(
            df=self.described.df + df,
            df_method="estimated",
            leverage=None,
            holdout=holdout if self.described.holdout else None,
            statistics={
                name: own
                for name, own in self.described.statistics.items()
                if name in ("offered", "chosen")
            },
        )

    @cached_property
    def profile(self) -> Profile:
        return self.described.family.profile(self.target, self.described.prediction)

    @cached_property
    def leverage(self) -> Array:
        """The leverage of one observation of each row; equal ones if none is known."""
        target = self.target
        if self.described.leverage is None:
            df = self.optimism() if self.optimism else self.described.df
            share = min(df / target.n_outputs / target.n_obs, 1.0)
            if self.optimism or self.described.df_method == "estimated":
                share = 1 - (1 - share) ** _UNEVENNESS
            leverage = np.full(len(target.y), share)
        else:
            leverage = self.described.leverage()
            leverage = leverage * along_rows(
                target.precision * (target.counts > 0), leverage
            )
        return np.clip(leverage, 0, MOST_LEVERAGE)

    @cached_property
    def holdout(self) -> Array:
        """Each row's prediction as if it had been left out."""
        described = self.described
        if described.holdout is not None:
            return described.holdout().reshape(described.prediction.shape)
        if self.target.classes:
            df = self.optimism() if self.optimism else described.df
            return _discounted(described.prediction, self.target, df)
        return described.family.without_own_row(
            self.target, described.prediction, self.leverage
        )

    def out_of_sample(self) -> Array:
        """The holdout predictions on the scale of the response."""
        return self.inverse(self.holdout) if self.inverse else self.holdout

    def implied_df(self) -> float:
        """The degrees of freedom that explain the gap between fit and holdout."""
        target, described = self.target, self.described
        if target.classes:
            return max(self.profile.log_likelihood + self._loo() / 2, 0.0)
        inside, outside = (
            target.weights @ (target.y - mu) ** 2
            for mu in (described.prediction, self.holdout)
        )
        ratio = np.sqrt(inside / np.maximum(outside, 1e-300))
        return float(target.n_obs * np.sum(1 - np.minimum(ratio, 1)))

    def summarise(self, needs: Collection[str]) -> FitSummary:
        own = {
            "leverage_sum": self._leverage_sum,
            "loo": lambda: self._loo() - 2 * self.log_jacobian,
            "cautious_loo": self._cautious_counts,
            "deviance": self._deviance,
            "pearson": lambda: self.target.total(self._pearson_rows()),
            "score_trace": self._score_trace,
            **self.described.statistics,
        }
        wanted = {*needs, "offered", "chosen"}
        statistics = {name: own[name]() for name in wanted if name in own}
        if "marginal" in statistics:
            statistics["marginal"] -= 2 * self.log_jacobian
        value = self.profile.log_likelihood + self.log_jacobian
        described = self.described
        profile = self.profile._replace(log_likelihood=value)
        fit = assemble(
            profile, described.df, described.family, self.target, statistics, described
        )
        return replace(fit, kind=fit.kind + self.space) if self.space else fit

    def _loo(self) -> float:
        family, target = self.described.family, self.target
        if target.classes:
            floored = np.maximum(self.holdout, target.least_share)
            return -2 * family.profile(target, floored).log_likelihood
        return -2 * family.profile(target, self.holdout).log_likelihood

    def _cautious_counts(self) -> float:
        """The Poisson holdout deviance, averaged over the doubt about each log mean."""
        family, target = self.described.family, self.target
        is_poisson = family == Tweedie(1) and not family.n_dispersions(target)
        if not is_poisson or self.described.leverage is None or target.y.ndim > 1:
            return np.nan
        mu, leverage = self.holdout, self.leverage
        spread = target.weights @ ((target.y - mu) ** 2 / mu) / target.n_obs
        variance = (
            leverage / (1 - leverage) / (target.precision * self.described.prediction)
        )
        growth = np.expm1(np.minimum(max(spread, 1) * variance / 4, 50))
        return self._loo() + 2 * float(target.weights @ (mu * growth))

    def _leverage_sum(self) -> float:
        """NaN marks a model that is no smoother, and is better judged by holdouts."""
        described = self.described
        guessed = described.leverage is None and described.df_method == "estimated"
        if self.target.classes or described.holdout or self.optimism or guessed:
            return np.nan
        return float(np.mean(leverage_sum(self.target.counts, self.leverage)))

    def _deviance(self) -> float:
        family, target = self.described.family, self.target
        if isinstance(family, Categorical):
            return -2 * self.profile.log_likelihood
        if self.inverse or not isinstance(family, Gaussian | Tweedie):
            return np.nan
        loss = family.loss(target.y, self.described.prediction)
        return target.total(along_rows(target.precision, loss) * loss)

    def _pearson_rows(self) -> Array:
        family, target, mu = (
            self.described.family,
            self.target,
            self.described.prediction,
        )
        if isinstance(family, Categorical):
            variance = np.maximum(mu, LEAST_PROBABILITY) * (
                mu.shape[1] - target.n_outputs
            )
        else:
            variance = (
                mu**family.power if isinstance(family, Gaussian | Tweedie) else np.nan
            )
        return along_rows(target.precision, mu) * (target.y - mu) ** 2 / variance

    def _score_trace(self) -> float:
        """``tr(J^-1 K)`` of the mean and the dispersion, which are orthogonal."""
        family, target, mu = (
            self.described.family,
            self.target,
            self.described.prediction,
        )
        if self.described.leverage is None or mu.ndim == 2:
            return np.nan
        dispersion = max(self.profile.dispersion, 1e-280)
        trace = target.total(self.leverage * self._pearson_rows()) / dispersion
        if family.n_dispersions(target) and np.isfinite(trace):
            step = 1e-3
            low, mid, high = (
                family.log_density(
                    target.y, mu, dispersion * np.exp(shift) / target.precision
                )
                for shift in (-step, 0, step)
            )
            trace += target.total((high - low) ** 2 / 4) / target.total(
                2 * mid - low - high
            )
        return trace + self.described.extra_df


def _discounted(p: Array, target: Target, df: float) -> Array:
    """Lower each row's own class by one common amount, until `df` nats are lost."""
    p = normalised(np.maximum(p, target.least_share), target)
    own = np.column_stack(
        [(p * target.y)[:, block].sum(axis=1) for block in target.blocks]
    )
    against = 1 / own - 1

    def lost(amount: float) -> float:
        return (
            float(
                np.sum(
                    target.weights
                    @ np.log((1 + against * np.exp(amount)) / (1 + against))
                )
            )
            - df
        )

    amount = (
        0.0 if df <= 0 else 40.0 if lost(40) < 0 else brentq(lost, 0, 40, xtol=1e-10)
    )
    return normalised(p * np.exp(-amount * target.y), target)
