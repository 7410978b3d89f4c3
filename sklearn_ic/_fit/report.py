"""From a complete Description to its FitSummary."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._likelihood.overdispersion import gain_over_poisson
from .._likelihood.target import Target, along_rows
from .._linalg import Array, Column
from ..families import Categorical, Family, Profile, Tweedie
from .description import Description
from .leverage import MAX_EXACT_LEVERAGE, checked_leverage
from .likelihood import LogDensity, Predictions
from .losses import default_family
from .predictions import has_probabilities
from .registry import class_name
from .resampling import Resampling
from .status import MAX_DF_PER_ROW
from .summary import FitSummary
from .wrappers import innermost


class Needs(NamedTuple):
    """The work on single rows that the criteria ask for."""

    statistics: Collection[str] = ()
    holdout: bool = False
    #: Whether also to keep the held-out predictions that come from a closed form.
    holdout_predictions: bool = False
    #: Whether each candidate's own predictions will be read, as by a metric.
    each_fit: bool = False
    #: Set if the rows are not exchangeable, so that closed forms must leave out blocks.
    dependent: Resampling | None = None
    #: The `statistics` that are wanted only of fits whose default criterion is this one.
    for_default: Mapping[str, str] = {}


def leverage_sum(counts: Array, leverage: Array) -> Column:
    """``sum h^2 / (1 - h)`` down the rows, with h at most 0.99."""
    leverage = np.minimum(leverage, 0.99)
    return counts @ (leverage * leverage / (1 - leverage))


def basic_summary(
    profile: Profile, mean_df: Column, family: Family, target: Target, capacity: float
) -> FitSummary:
    """What follows from the likelihood and the df, for one fit or many at once."""
    return FitSummary(
        profile.log_likelihood,
        mean_df + family.n_dispersions(target),
        target.n_obs,
        family.kind(target),
        weight_type=target.weight_type,
        family=family.label(target),
        mean_df=mean_df,
        n_outputs=target.n_outputs,
        n_dispersions=family.n_dispersions(target),
        n_free=0 if isinstance(family, LogDensity) else target.n_free,
        can_interpolate=capacity >= MAX_DF_PER_ROW * target.n_obs,
        is_classifier=bool(target.classes),
        at_floor=profile.at_floor,
    )


class Report:
    """Computes, from a complete description, only what is asked for."""

    def __init__(self, described: Description, model: Any) -> None:
        self.described, self.model = described, model
        self.family: Family = described.family
        self.target: Target = described.target
        self.predictions = Predictions(
            self.family,
            self.target,
            described.prediction,
            described.transform,
            bool(self.target.classes) and not has_probabilities(model),
            model_class=class_name(innermost(model)[0]),
        )
        self._left_out: dict[Resampling, Array | None] = {}

    @cached_property
    def profile(self) -> Profile:
        described = self.described
        if described.log_likelihood is None:
            profile = self.family.profile(self.target, described.prediction)
        else:
            profile = Profile(described.log_likelihood)
        value = profile.log_likelihood + self.predictions.log_jacobian()
        return profile._replace(log_likelihood=value)

    @cached_property
    def leverage(self) -> Array | None:
        """The leverage of one observation of each row: (n,), or (n, outputs)."""
        if self.described.leverage is None:
            return None
        per_weight, target = self.described.leverage(), self.target
        weight = target.precision * (target.counts > 0)
        return np.clip(per_weight * along_rows(weight, per_weight), 0, 1)

    @cached_property
    def step_leverage(self) -> Array | None:
        if self.leverage is None:
            return None
        return checked_leverage(self.leverage, self.described.holdout_method == "exact")

    @cached_property
    def holdout(self) -> Array | None:
        """Held-out predictions in closed form; None if none passes its diagnostic."""
        described = self.described
        if described.holdout is not None:
            holdout = described.holdout()
            return None if holdout is None else holdout.reshape(self.target.y.shape)
        if self.step_leverage is None or self.target.classes:
            return None
        return self._step(self.step_leverage)

    def _step(self, leverage: Array) -> Array:
        # The step follows the loss that was minimised, whichever family scores it.
        family = default_family(self.model)
        return family.holdout_step(self.target.y, self.described.prediction, leverage)

    def _on_blocks(self, dependent: Resampling) -> Array | None:
        on_splits = self.described.on_splits
        if on_splits and dependent not in self._left_out:
            self._left_out[dependent] = on_splits(dependent.blocks)
        return self._left_out.get(dependent)

    def without_whole_rows(self, resampling: Resampling) -> Array | None:
        """Closed-form predictions of ``resampling.closed_rows``, for a metric.

        `holdout` leaves out one observation of a row with a frequency weight, so the
        rest of that row would still be among the training rows.
        """
        if not resampling.is_exchangeable:
            return self._on_blocks(resampling)
        described, holdout, counts = self.described, self.holdout, self.target.counts
        if counts.max() > 1 and described.holdout_method != "out_of_bag":
            if holdout is None or described.holdout or self.leverage is None:
                return None
            whole = self.leverage * along_rows(np.maximum(counts, 1), self.leverage)
            leverage = checked_leverage(whole, described.holdout_method == "exact")
            holdout = None if leverage is None else self._step(leverage)
        return None if holdout is None else holdout[resampling.closed_rows]

    def _closed_form(self, needs: Needs) -> tuple[Array, Array | None]:
        """The rows that a closed form holds out, and its predictions of them."""
        if needs.dependent:
            return needs.dependent.closed_rows, self._on_blocks(needs.dependent)
        rows = np.flatnonzero(self.target.counts)
        return rows, None if self.holdout is None else self.holdout[rows]

    def summary(self, needs: Needs) -> FitSummary:
        described, target, predictions = self.described, self.target, self.predictions
        has_formula, mean_df, deviance = described.df is not None, described.df, np.nan
        has_closed_form = bool(
            described.on_splits
            if needs.dependent
            else described.holdout or described.leverage
        )
        if needs.holdout or not has_formula:
            rows, held_out = self._closed_form(needs)
            has_closed_form = held_out is not None
            if held_out is not None:
                deviances = predictions.deviances(rows, held_out, self.family)
                counts = target.counts[rows]
                deviance = float(counts @ deviances * (target.n_obs / counts.sum()))
            if needs.holdout_predictions:
                predictions = replace(predictions, holdout=held_out, holdout_rows=rows)
        awaits_df = not has_formula and self.holdout is None
        if not has_formula and self.holdout is not None:
            rows = np.flatnonzero(target.counts)
            mean_df, _ = predictions.df_from_gap(rows, self.holdout[rows], 1.0)
        if not has_formula:
            mean_df = max(mean_df or 0.0, described.min_df)
        capacity = described.capacity or (0.0 if has_formula else np.inf)
        fit = basic_summary(self.profile, mean_df, self.family, target, capacity)
        if not awaits_df:  # only the held-out gap needs the fitted values
            predictions = replace(predictions, fitted=None)
        default = self._default_criterion()
        statistics = [
            name
            for name in needs.statistics
            if needs.for_default.get(name, default) == default
        ] + ["pearson"] * (default == "qaicc")
        return replace(
            fit,
            df=fit.df + described.extra_df,
            kind=fit.kind + described.lost_scale,
            family=fit.family + ", after a transform of y" * bool(described.transform),
            status=described.flag[0],
            reason=described.flag[1],
            df_method=described.df_method if has_formula else "estimated",
            statistics=self._statistics(statistics),
            n_offered=described.n_offered,
            n_chosen=described.n_chosen,
            holdout_method=described.holdout_method if has_closed_form else "refit",
            holdout_deviance=deviance,
            default_criterion=default,
            awaits_df=awaits_df,
            separates_classes=fit.can_interpolate and self._separates_classes(),
            has_jacobian=not described.lost_scale,
            predictions=predictions
            if awaits_df or needs.holdout or needs.each_fit
            else None,
        )

    def _default_criterion(self) -> str:
        described, family = self.described, self.family
        if described.df is None:
            return "loo"
        if described.default_criterion:
            return described.default_criterion
        if isinstance(family, LogDensity):
            return "bic"
        if self.target.n_outputs > 1:
            return "loo"
        is_logistic = family == Categorical() and "caution" in described.statistics
        if (self._is_poisson and described.leverage is not None) or is_logistic:
            # With several classes or far more columns than rows, that variance is mostly
            # the prior's, and the added term would choose too strong a penalty.
            is_small = (
                self.target.n_free == 1 and described.capacity <= 2 * self.target.n_obs
            )
            return "cautious_loo" if is_small else "loo"
        return "aicc_loo" if described.leverage else "loo"

    @property
    def _is_poisson(self) -> bool:
        return isinstance(self.family, Tweedie) and self.family.is_poisson(self.target)

    def _separates_classes(self) -> bool:
        target = self.target
        if not target.classes:
            return False
        shares = np.broadcast_to(target.mean, target.y.shape)
        null = self.family.profile(target, shares).log_likelihood
        return self.profile.log_likelihood > 0.1 * null

    def _statistics(self, names: Collection[str]) -> dict[str, float]:
        functions: dict[str, Any] = {
            "leverage_sum": self._leverage_sum,
            "caution": self._poisson_caution,
            "deviance": self._deviance,
            "pearson": self._pearson,
            "overdispersion_gain": self._overdispersion_gain,
            "score_trace": self._score_trace,
            **self.described.statistics,
        }
        values = {name: functions[name]() for name in names if name in functions}
        if "marginal" in values:
            values["marginal"] -= 2 * self.predictions.log_jacobian()
        return {name: value for name, value in values.items() if value is not None}

    def _leverage_sum(self) -> float | None:
        if self.leverage is None:
            return None
        return float(np.mean(leverage_sum(self.target.counts, self.leverage)))

    def _poisson_caution(self) -> float | None:
        """``2 sum w m (exp(c v / 4) - 1)``, as in `criteria.CautiousLOO`.

        m is the held-out mean, ``v = h / ((1 - h) w mu)`` the variance of its log, and
        c the overdispersion of the held-out rows, at least 1. A log mean drawn from
        ``N(ln m, c v / 2)`` raises the expected mean by the factor ``exp(c v / 4)``.
        """
        if not self._is_poisson or self.target.y.ndim > 1 or self.leverage is None:
            return None
        target, h = self.target, np.minimum(self.leverage, MAX_EXACT_LEVERAGE)
        mu = self.family.holdout_step(target.y, self.described.prediction, h)
        overdispersion = max(
            target.weights @ ((target.y - mu) ** 2 / mu) / target.n_obs, 1
        )
        variance = h / (1 - h) / (target.precision * self.described.prediction)
        growth = np.expm1(np.minimum(overdispersion * variance / 4, 50))
        return 2 * float(target.weights @ (mu * growth))

    def _deviance(self) -> float | None:
        if self.described.transform:
            return None
        return self.family.deviance(self.target, self.described.prediction)

    def _pearson_rows(self) -> Array | None:
        """``w (y - mu)^2 / V(mu)``; for K classes, per free class."""
        target, mu = self.target, self.described.prediction
        variance = self.family.variance(mu)
        if variance is None:
            return None
        rows = along_rows(target.precision, mu) * (target.y - mu) ** 2 / variance
        return rows / target.n_free if target.classes else rows

    def _pearson(self) -> float | None:
        rows = self._pearson_rows()
        return None if rows is None else self.target.total(rows)

    def _overdispersion_gain(self) -> float | None:
        if not self._is_poisson:
            return None
        return gain_over_poisson(self.target, self.described.prediction)

    def _score_trace(self) -> float | None:
        """TIC's ``tr(J^-1 K)`` of the mean and the dispersion, which are orthogonal."""
        target, mu, pearson = (
            self.target,
            self.described.prediction,
            self._pearson_rows(),
        )
        if self.leverage is None or pearson is None or mu.ndim == 2:
            return None
        dispersion = max(self.profile.dispersion, 1e-280)
        trace = target.total(self.leverage * pearson) / dispersion
        has_dispersion = self.family.n_dispersions(target) and not self.profile.at_floor
        if has_dispersion and np.isfinite(trace):
            # Central differences in the log of the dispersion.
            low, mid, high = (
                self.family.log_likelihoods(target, mu, dispersion * np.exp(shift))
                for shift in (-1e-3, 0, 1e-3)
            )
            trace += target.total((high - low) ** 2 / 4) / target.total(
                2 * mid - low - high
            )
        return trace + self.described.extra_df
