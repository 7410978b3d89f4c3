"""Score the orders of an autoregression on common rows, and refit those that are used."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._evaluation import Outcome, RefitHistory
from .._fit.columns import column_names
from .._fit.data import Data
from .._fit.jacobian import log_jacobian
from .._fit.losses import default_family
from .._fit.registry import class_name
from .._fit.target_transform import apply
from .._inference.linear import FinalFit
from .._linalg import Array
from .._selection.exploration import Exploration, Task
from .._selection.results import Verdict
from .._subsets.ledger import Ledger
from .._subsets.scorers import scorer_for, take_columns
from ..families import DENSITY, Gaussian
from .calendar import read_calendar, usual_period
from .lags import encoder_of, exogenous_columns, lagged, read_series
from .orders import Choice, lags_of, propose_orders
from .recursion import Recursion, one_step, recursion_of
from .seasons import indicators
from .transform import fit_transforms, split_transforms


class _Refitted(NamedTuple):
    """An order's fit on all the rows that it allows."""

    #: What the user gets: `regressor`, inside the target's transform if there is one.
    model: Any
    regressor: Any
    data: Data


class LagExploration(Exploration):
    """One run of a lag search. `values` is the series after any transform."""

    def __init__(self, search: Any, task: Task) -> None:
        self.task, self.keeps_model = task, search.refit
        self.y, X = task.data.X, task.data.y
        self.observed, self.calendar = read_series(self.y), read_calendar(self.y, X)
        n, self.n_series = self.observed.shape
        self.regressor, wrappers = split_transforms(search._regressor)
        if self.n_series > 1 and not get_tags(self.regressor).target_tags.multi_output:
            self.regressor = MultiOutputRegressor(self.regressor)
        self.transformer, self.values = fit_transforms(wrappers, self.observed)
        self.encoder = encoder_of(X)
        given = exogenous_columns(self.encoder, X, n, "row of y")
        self.choices, self.period = propose_orders(
            search.max_lag, search.lags, self.values, given, usual_period(self.calendar)
        )
        self.exogenous = np.hstack([given, indicators(self.period, 0, n)])
        self.candidates = [{"lag": choice} for choice in self.choices]
        sets = [set(lags_of(choice)) for choice in self.choices]
        self.offered = sorted(set().union(*sets))
        fixed = [True] * (self.exogenous.shape[1] > 0)
        masks = [fixed + [lag in lags for lag in self.offered] for lags in sets]
        data, terms = self._design(self.offered)
        task = task.on(self.regressor, data)
        scorer = scorer_for(self.regressor, data, terms, task)
        self.request, self.data = task.request, scorer.data
        self.ledger = Ledger(scorer, task, n_kept=None)
        task.progress.begin(len(self.choices), self.candidates)
        self.ledger.add_new(np.array(masks, bool))
        self.outcome = self._on_scale_of_y(self.ledger.outcome)
        self._refits: dict[int, _Refitted] = {}
        #: Shared with the fitted search, so that it has those of an average's members.
        self.recursions: dict[Choice, Recursion] = {}

    def _target(self, values: Array, n_rows: int) -> Array:
        return values[-n_rows:] if self.n_series > 1 else values[-n_rows:, 0]

    def _design(self, lags: Sequence[int]) -> tuple[Data, list[Array]]:
        """All the rows that these lags allow, and the columns of each term."""
        inputs = lagged(self.values, lags, max(lags, default=0), self.exogenous)
        sizes = [self.exogenous.shape[1]] * (self.exogenous.shape[1] > 0)
        sizes += [self.n_series] * len(lags)
        terms = np.split(np.arange(inputs.shape[1]), np.cumsum(sizes, dtype=int))[:-1]
        inputs = inputs if sizes else take_columns(inputs, inputs[0])
        target = self._target(self.values, len(inputs))
        return Data(inputs, target, {}, self.task.data.settings), terms

    def _on_scale_of_y(self, outcome: Outcome) -> Outcome:
        """Add the transform's log Jacobian, which is the same for every order."""
        if self.transformer is None:
            return outcome
        transform = partial(apply, [self.transformer.transform])
        scored, fits = self.observed[-self.data.n_rows :], outcome.fits
        slopes = log_jacobian(self.transformer, transform, scored)
        total = (0.0 if slopes is None else slopes.sum()) * (fits.kind == DENSITY)
        fits = replace(
            fits,
            log_likelihood=fits.log_likelihood + total,
            holdout_deviance=fits.holdout_deviance - 2 * total,
        )
        return replace(outcome, fits=fits)

    def confirms(self, index: int) -> bool:
        """Compare on the transformed scale, which is that of the scored fits."""
        transformed = copy(self)
        transformed.outcome = self.ledger.outcome
        return Exploration.confirms(transformed, index)

    def _refitted(self, index: int) -> _Refitted:
        if index in self._refits:
            return self._refits[index]
        choice = self.choices[index]
        data, terms = self._design(lags_of(choice))
        scorer = scorer_for(self.regressor, data, terms, self.task)
        model = regressor = scorer.fit(np.ones(len(terms), bool))
        if self.transformer is not None:
            model = TransformedTargetRegressor(
                clone(regressor),
                func=self.transformer.transform,
                inverse_func=self.transformer.inverse_transform,
                check_inverse=False,
            ).fit(data.X, self._target(self.observed, data.n_rows).copy())
            regressor = model.regressor_
        self.recursions[choice] = recursion_of(
            regressor, data.X, self.values, lags_of(choice)
        )
        self._refits[index] = _Refitted(model, regressor, data)
        return self._refits[index]

    def model(self, index: int) -> Any:
        return self._refitted(index).model

    def scored_fit(self, index: int) -> tuple[Any, Data]:
        return self.ledger.fit(index)

    def history_of(self, indices: Array) -> tuple[RefitHistory, Array]:
        return self.ledger.history_of(indices)

    def offered_columns(self) -> list[str]:
        series = (
            [""]
            if self.n_series == 1
            else [f"{name}." for name in column_names(self.y)]
        )
        names = list(self.encoder.get_feature_names_out()) if self.encoder else []
        names += [f"season[{season}]" for season in range(2, self.period + 1)]
        names += [f"{name}L{lag}" for lag in self.offered for name in series]
        return names

    def final_fit(self, index: int) -> FinalFit:
        final, offered = self._refitted(index), self.offered_columns()
        return FinalFit(
            final.regressor,
            final.data,
            [offered[j] for j in self.ledger.scorer.columns(self.ledger.masks[index])],
            self.y,
            has_own_scaler=class_name(self.regressor) == "LinearRegression",
        )

    def _explosive_root(self, index: int) -> float | None:
        """None too if the order was not refitted."""
        return self.recursions.get(self.choices[index], Recursion()).get("root")

    def remarks(self, best: int) -> list[str]:
        notes = []
        if self.transformer is not None:
            notes.append("The model and its lags are of the transformed series.")
        if self.period > 1:
            notes.append(
                f"Every order has indicators for a season of period {self.period}."
            )
        if root := self._explosive_root(best):
            notes.append(
                f"The chosen fit is explosive, with a root of {root:.6g}. Forecasts "
                "divide every root by that, so they differ from best_estimator_'s."
            )
        return notes

    def attributes(self, verdict: Verdict, best: int) -> dict[str, Any]:
        max_lag = max(self.offered, default=0)
        history = self.values[len(self.values) - max_lag :]
        fitted = {
            "best_lag_": self.choices[best],
            "max_lag_": max_lag,
            "period_": self.period,
            "next_season_": len(self.values) % self.period,
            "history_": (history if np.ndim(self.y) == 2 else history[:, 0]).copy(),
            "calendar_": self.calendar,
            "exogenous_": self.encoder,
            "transformer_": self.transformer,
            "recursions_": self.recursions,
            "explosive_root_": self._explosive_root(best),
        }
        if not self.keeps_model:
            return fitted
        _, regressor, data = self._refitted(best)
        recursion = self.recursions[self.choices[best]]
        if "coef" in recursion and _has_normal_errors_and_coefficients(regressor):
            residuals = self.values[-data.n_rows :] - one_step(
                regressor, recursion, data.X
            )
            used = self.outcome.fits.mean_df[best] / self.n_series
            fitted["residual_covariance_"] = (
                residuals.T @ residuals / max(len(residuals) - used, 1)
            )
        return fitted


def _has_normal_errors_and_coefficients(model: Any) -> bool:
    """Other models' residuals understate their errors, even where no lag is used."""
    if isinstance(model, Pipeline):
        return _has_normal_errors_and_coefficients(model[-1])
    if isinstance(model, MultiOutputRegressor):
        return _has_normal_errors_and_coefficients(model.estimators_[0])
    if isinstance(model, DummyRegressor):  # what stands in at order 0
        return model.strategy == "mean"
    is_linear = hasattr(model, "coef_") and not hasattr(model, "link")
    return is_linear and default_family(model) == Gaussian()
