"""Score the orders of an autoregression on common rows, and refit those that are used."""

from copy import copy
from dataclasses import replace
from functools import partial
from itertools import product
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
from .._selection.exploration import EstimatorExploration, Task
from .._selection.results import Verdict
from .._subsets.ledger import Ledger
from .._subsets.scorers import take_columns
from .._subsets.shared_scorers import scorer_for
from ..families import DENSITY, Gaussian
from .calendar import usual_period
from .lag_orders import lags_of, propose_orders, read_exogenous_order
from .lags import lagged, with_exogenous_lags
from .ljung_box import residual_notes
from .observed import Observed
from .recursion import Recursion, one_step, recursion_of
from .seasons import indicators
from .transform import fit_transforms, split_transforms


class _Refitted(NamedTuple):
    """An order's fit on all the rows that it allows."""

    #: What the user gets: `regressor`, inside the target's transform if there is one.
    model: Any
    regressor: Any
    data: Data
    #: Of the forecasts one step ahead, shaped (rows, q).
    residuals: Array


class LagExploration(EstimatorExploration):
    """One run of a lag search. `values` is the series after any transform."""

    def __init__(self, search: Any, task: Task) -> None:
        self.task, self.keeps_model = task, search.refit
        self.y, X = task.data.X, task.data.y
        self.observed = Observed.read(self.y, X, allows_gaps=False)
        _refuse_constant(self.y, self.observed.values)
        n, self.n_series = self.observed.values.shape
        self.regressor, wrappers = split_transforms(search._regressor)
        if self.n_series > 1 and not get_tags(self.regressor).target_tags.multi_output:
            self.regressor = MultiOutputRegressor(self.regressor)
        self.transformer, self.values = fit_transforms(wrappers, self.observed.values)
        given = self.observed.exogenous
        self.max_exog_lag = most = read_exogenous_order(search.max_exog_lag, given)
        self.dated_period = usual_period(self.observed.calendar)
        choices, self.period = propose_orders(
            search.max_lag,
            search.lags,
            self.values[most:],
            with_exogenous_lags(given, given[:, :0], most)[most:],
            self.dated_period,
        )
        self.seasonal = indicators(self.period, 0, n)
        self.orders = list(product(choices, range(most + 1)))
        self.candidates = [
            {"lag": lag} | ({"exog_lag": exog_lag} if most else {})
            for lag, exog_lag in self.orders
        ]
        self.offered = sorted(set().union(*map(lags_of, choices)))
        fixed = [True] * (given.shape[1] + self.period > 1)
        masks = [
            fixed
            + [lag < exog_lag for lag in range(most)]
            + np.isin(self.offered, lags_of(choice)).tolist()
            for choice, exog_lag in self.orders
        ]
        data, terms = self._design(self.offered, most)
        task = task.on(self.regressor, data)
        scorer = scorer_for(self.regressor, data, terms, task)
        self.request, self.data = task.request, scorer.data
        self.ledger = Ledger(scorer, task, n_kept=None)
        task.progress.begin(len(self.orders), self.candidates)
        self.ledger.add_new(np.array(masks, bool))
        self.outcome = self._on_scale_of_y(self.ledger.outcome)
        self._refits: dict[int, _Refitted] = {}
        #: Shared with the fitted search, so that it has those of an average's members.
        self.recursions: dict[int, Recursion] = {}

    def _target(self, values: Array, n_rows: int) -> Array:
        return values[-n_rows:] if self.n_series > 1 else values[-n_rows:, 0]

    def _design(self, lags: list[int], exog_lag: int) -> tuple[Data, list[Array]]:
        """All the rows that these lags allow, and the columns of each term."""
        given = self.observed.exogenous
        exogenous = with_exogenous_lags(given, self.seasonal, exog_lag)
        inputs = lagged(self.values, lags, max([exog_lag, *lags]), exogenous)
        n_fixed = given.shape[1] + self.period - 1
        sizes = [n_fixed] * (n_fixed > 0) + [given.shape[1]] * exog_lag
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
        scored, fits = self.observed.values[-self.data.n_rows :], outcome.fits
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
        return EstimatorExploration.confirms(transformed, index)

    def _refitted(self, index: int) -> _Refitted:
        if index in self._refits:
            return self._refits[index]
        choice, exog_lag = self.orders[index]
        data, terms = self._design(lags_of(choice), exog_lag)
        scorer = scorer_for(self.regressor, data, terms, self.task)
        model = regressor = scorer.fit(np.ones(len(terms), bool))
        if self.transformer is not None:
            model = TransformedTargetRegressor(
                clone(regressor),
                func=self.transformer.transform,
                inverse_func=self.transformer.inverse_transform,
                check_inverse=False,
            ).fit(data.X, self._target(self.observed.values, data.n_rows).copy())
            regressor = model.regressor_
        recursion = recursion_of(regressor, data.X, self.values, lags_of(choice))
        residuals = self.values[-data.n_rows :] - one_step(regressor, recursion, data.X)
        if "coef" in recursion and _has_normal_errors_and_coefficients(regressor):
            used = self.outcome.fits.mean_df[index] / self.n_series
            recursion["covariance"] = (
                residuals.T @ residuals / max(len(residuals) - used, 1)
            )
        self.recursions[index] = recursion
        self._refits[index] = _Refitted(model, regressor, data, residuals)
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
        given = self.observed.exogenous_names
        names = given + [f"season[{season}]" for season in range(2, self.period + 1)]
        for lag in range(1, self.max_exog_lag + 1):
            names += [f"{name}.L{lag}" for name in given]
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
        return self.recursions.get(index, Recursion()).get("root")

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
        if self.keeps_model and not self.outcome.fits.at_floor[best]:
            notes += residual_notes(
                self._refitted(best).residuals,
                len(lags_of(self.orders[best][0])),
                max(self.period, self.dated_period),
            )
        return notes

    def attributes(self, verdict: Verdict, best: int) -> dict[str, Any]:
        n, max_lag = len(self.values), max(self.offered, default=0)
        fitted = {
            "best_lag_": self.orders[best][0],
            "best_exog_lag_": self.orders[best][1],
            "max_lag_": max_lag,
            "period_": self.period,
            "next_season_": n % self.period,
            "first_row_": self.observed.values[0].copy(),
            "history_": self.values[n - max_lag :].copy(),
            "exogenous_history_": self.observed.exogenous[
                n - self.max_exog_lag :
            ].copy(),
            "transformer_": self.transformer,
            "recursions_": self.recursions,
            "explosive_root_": self._explosive_root(best),
            **self.observed.attributes(),
        }
        if "covariance" in self.recursions.get(best, ()):
            fitted["residual_covariance_"] = self.recursions[best]["covariance"]
        return fitted


def _refuse_constant(y: Any, values: Array) -> None:
    is_constant = np.ptp(values, axis=0) == 0
    if is_constant.any() and len(values) > 1:
        name = f" {column_names(y)[is_constant.argmax()]!r}" if np.ndim(y) == 2 else ""
        raise ValueError(f"The series{name} is constant, so it has no order to choose.")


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
