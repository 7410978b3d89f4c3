"""The search for the order of an autoregression."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.base import is_regressor
from sklearn.linear_model import LinearRegression
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import check_scalar, get_tags
from sklearn.utils.validation import check_is_fitted

from ._evaluation import RefitHistory
from ._fit.data import Data
from ._fit.losses import default_family
from ._fit.registry import class_name
from ._linalg import Array
from ._selection.base import BaseICSearch
from ._selection.exploration import Exploration, LinearInputs, Task
from ._selection.inputs import column_names
from ._selection.results import Verdict
from ._series.lags import (
    continued,
    forecast_variances,
    independent_lags,
    lagged,
    read_calendar,
    read_series,
)
from ._subsets.ledger import Ledger
from ._subsets.scorers import scorer_for, take_columns
from .criteria import AICc, Criterion
from .families import Gaussian
from .terms import TermEncoder, check_size

MAX_STEPS = 1_000_000


class _LagExploration(Exploration):
    def __init__(self, search: ICLagSearch, task: Task) -> None:
        self.y, X = task.data.X, task.data.y
        self.values, self.calendar = read_series(self.y), read_calendar(self.y, X)
        self.task, self.regressor, self.keeps_model = (
            task,
            search._regressor,
            search.refit,
        )
        self.encoder = None
        if X is not None:
            self.encoder = TermEncoder().set_output(transform="default").fit(_table(X))
        self.exogenous = _exogenous(self.encoder, X, len(self.values))
        self.n_series = self.values.shape[1]
        if self.n_series > 1 and not get_tags(self.regressor).target_tags.multi_output:
            self.regressor = MultiOutputRegressor(self.regressor)
        self.choices = search._choices(self.values, self.exogenous)
        self.candidates = [{"lag": choice} for choice in self.choices]
        self.offered = sorted({lag for choice in self.choices for lag in _lags(choice)})
        fixed = [True] * (self.encoder is not None)
        masks = [
            fixed + [lag in lags for lag in self.offered]
            for lags in map(set, map(_lags, self.choices))
        ]
        data, terms = self._design(self.offered)
        task = task.on(self.regressor, data)
        scorer, self.request = (
            scorer_for(self.regressor, data, terms, task),
            task.request,
        )
        self.ledger = Ledger(scorer, task, n_kept=None)
        task.progress.begin(len(self.choices), self.candidates)
        self.ledger.add_new(np.array(masks, bool))
        self.outcome, self.data = self.ledger.outcome, scorer.data
        self._final_fits: dict[int, tuple[Any, Data]] = {}

    def _design(self, lags: Sequence[int]) -> tuple[Data, list[Array]]:
        """All the rows that these lags allow, and the columns of each term."""
        start = max(lags, default=0)
        inputs = lagged(self.values, lags, start, self.exogenous)
        sizes = [self.exogenous.shape[1]] * (self.encoder is not None)
        sizes += [self.n_series] * len(lags)
        terms = np.split(np.arange(inputs.shape[1]), np.cumsum(sizes, dtype=int))[:-1]
        target = self.values[start:] if self.n_series > 1 else self.values[start:, 0]
        inputs = inputs if sizes else take_columns(inputs, inputs[0])
        return Data(inputs, target, {}, self.task.data.settings), terms

    def _final_fit(self, index: int) -> tuple[Any, Data]:
        if index not in self._final_fits:
            data, terms = self._design(_lags(self.choices[index]))
            scorer = scorer_for(self.regressor, data, terms, self.task)
            self._final_fits[index] = scorer.fit(np.ones(len(terms), bool)), data
        return self._final_fits[index]

    def model(self, index: int) -> Any:
        return self._final_fit(index)[0]

    def scored_fit(self, index: int) -> tuple[Any, Data]:
        return self.ledger.fit(index)

    def history_of(self, indices: Array) -> tuple[RefitHistory, Array]:
        return self.ledger.history_of(indices)

    def linear_inputs(self, index: int, model: Any) -> LinearInputs:
        series = (
            [""]
            if self.n_series == 1
            else [f"{name}." for name in column_names(self.y)]
        )
        names = list(self.encoder.get_feature_names_out()) if self.encoder else []
        names += [f"{name}L{lag}" for lag in self.offered for name in series]
        columns = self.ledger.scorer.columns(self.ledger.masks[index])
        return LinearInputs(*self._final_fit(index), columns, names)

    def attributes(self, verdict: Verdict, best: int) -> dict[str, Any]:
        max_lag = max(self.offered, default=0)
        history = self.values[len(self.values) - max_lag :]
        fitted = {
            "best_lag_": self.choices[best],
            "max_lag_": max_lag,
            "history_": (history if np.ndim(self.y) == 2 else history[:, 0]).copy(),
            "calendar_": self.calendar,
            "exogenous_": self.encoder,
        }
        if self.keeps_model and _is_linear_and_normal(self.model(best)):
            model, data = self._final_fit(best)
            residuals = (data.y - model.predict(data.X)).reshape(-1, self.n_series)
            residual_df = (
                len(residuals) - self.outcome.fits.mean_df[best] / self.n_series
            )
            fitted["residual_covariance_"] = (
                residuals.T @ residuals / max(residual_df, 1)
            )
        return fitted


class ICLagSearch(BaseICSearch):
    """Choose the order of an autoregression by an information criterion.

    Order p is the model ``y_t = f(y_(t-1), ..., y_(t-p), x_t) + e_t``. All orders
    are scored on the same rows, those after the first `max_lag`. The winner is then
    refitted on all the rows that its own order allows.

    Parameters
    ----------
    estimator : regressor, optional
        The model f. By default, least squares with an intercept.
    max_lag : int or "auto", default="auto"
        The highest order. "auto" is ``10 log10(n)``, lowered until the largest
        model has two rows for each coefficient and its columns are independent.
    lags : list of lists of int, optional
        Sets of lags to try in place of the orders, such as ``[[1], [1, 12]]``.
    scoring : str, Criterion, callable, list or dict, default="auto"
        As for :class:`ICSearchCV`, but for least squares "auto" is AICc.
    family, df, weight_type, share_work, n_jobs
        As for :class:`ICSearchCV`.
    refit, verbose, pre_dispatch, error_score, random_state
        As for :class:`ICSearchCV`.

    Attributes
    ----------
    best_lag_ : int or tuple of int
        The chosen order, or the chosen one of `lags`.
    max_lag_ : int
        The highest lag that was tried.
    best_estimator_ : estimator
        The refitted model. Its columns are the exogenous ones, then every series at
        the first lag, then at the next.
    residual_covariance_ : ndarray
        For a linear model with normal errors: the residuals' cross-products per
        residual degree of freedom.
    cv_results_ : dict
        As for :class:`ICSearchCV`, with one row an order, from 0 up, under
        ``param_lag``. The other attributes of that class are set too.

    References
    ----------
    Luetkepohl (2005), New Introduction to Multiple Time Series Analysis, 2.2 and 4.3.

    Examples
    --------
    >>> y = [1, 1, -1, -1, 1, 1, -1, -1, 1]
    >>> ICLagSearch(max_lag=1).fit(y).best_lag_
    0
    """

    max_lag: Any
    lags: Any
    best_lag_: Any
    best_estimator_: Any
    history_: Array
    calendar_: dict[str, Any] | None
    exogenous_: TermEncoder | None
    residual_covariance_: Array

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_lag: Any = "auto",
        lags: Any = None,
        scoring: Any = "auto",
        family: Any = "auto",
        df: Any = "auto",
        weight_type: str = "auto",
        share_work: bool = True,
        n_jobs: int | None = None,
        refit: Any = True,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    @property
    def _regressor(self) -> Any:
        return LinearRegression() if self.estimator is None else self.estimator

    @property
    def _default_criterion(self) -> Criterion | None:  # type: ignore[override]
        return AICc() if class_name(self._regressor) == "LinearRegression" else None

    def fit(self, y: Any, X: Any = None) -> ICLagSearch:
        """Score every order, and refit the best.

        Parameters
        ----------
        y : array-like, Series or DataFrame
            One series, or one in each column, evenly spaced and oldest first.
        X : array-like or data frame, optional
            Exogenous columns, which every order uses at the same time step.

        Returns
        -------
        self
        """
        self._search(y, X, {})
        return self

    def _explore(self, task: Task) -> Exploration:
        if not is_regressor(self._regressor):
            raise TypeError(f"estimator must be a regressor; got {self._regressor!r}.")
        return _LagExploration(self, task)

    def _choices(self, values: Array, exogenous: Array) -> list[Any]:
        """The orders or sets of lags to try."""
        (n, q), fixed = values.shape, exogenous.shape[1] + 1
        if self.lags is not None:
            if self.max_lag != "auto":
                raise ValueError("Pass max_lag or lags, not both.")
            sets = list(self.lags)
            if not sets or not all(
                np.ndim(lags) == 1
                and all(isinstance(lag, Integral) and int(lag) > 0 for lag in lags)
                for lags in sets
            ):
                raise ValueError(
                    "lags must be a list of lists of positive integers, such as "
                    f"[[1], [1, 12]]; got {self.lags!r}."
                )
            choices: Any = [tuple(sorted(set(map(int, lags)))) for lags in sets]
            most, count = (
                max(max(lags, default=0) for lags in choices),
                max(map(len, choices)),
            )
        else:
            if self.max_lag == "auto":
                most = min(
                    int(10 * np.log10(n)), max((n - 2 * fixed - q) // (2 * q + 1), 0)
                )
                most = independent_lags(values, most)
            else:
                most = check_scalar(self.max_lag, "max_lag", Integral, min_val=0)
            choices, count = range(most + 1), most
        if (needed := most + count * q + fixed + q) > n:
            raise ValueError(
                f"The series is too short: it has {n} rows, and max_lag={most} needs "
                f"{needed}. Lower max_lag."
            )
        check_size(n, count * q + fixed)
        return list(choices)

    def forecast(self, steps: int = 1, X: Any = None) -> Any:
        """Continue the series, feeding each forecast into the next.

        Parameters
        ----------
        steps : int, default=1
            How many steps ahead, at most 1,000,000.
        X : array-like or data frame, optional
            The exogenous columns at those steps, if the search was fitted with some.

        Returns
        -------
        ndarray, Series or DataFrame
            Shaped as y was, with its pandas index continued.
        """
        check_is_fitted(
            self,
            "best_estimator_",
            msg="This %(name)s has no model: fit it, with refit=True.",
        )
        return self._with_index(
            self._future(self.best_estimator_, self.best_lag_, steps, X)
        )

    def forecast_interval(
        self, steps: int = 1, X: Any = None, *, level: float = 0.95
    ) -> tuple[Any, Any]:
        """Return the lower and upper prediction limits of a linear model.

        The variance at step h is the diagonal of ``sum_(j<h) Psi_j S Psi_j'``, with
        the moving-average coefficients Psi and the residual covariance S. It leaves
        out the uncertainty of the coefficients and of the order.

        Parameters
        ----------
        steps, X
            As for :meth:`forecast`.
        level : float, default=0.95
            The probability that each interval holds its value.

        Returns
        -------
        lower, upper : ndarray, Series or DataFrame
        """
        check_scalar(
            level, "level", Real, min_val=0, max_val=1, include_boundaries="neither"
        )
        centre, lags = self.forecast(steps, X), _lags(self.best_lag_)
        if not hasattr(self, "residual_covariance_"):
            raise ValueError(
                "Prediction intervals need a linear model with normal errors."
            )
        q = len(self.residual_covariance_)
        coef = np.reshape(self.best_estimator_.coef_, (q, -1))
        variance = forecast_variances(coef, lags, self.residual_covariance_, steps)
        reach = self._with_index(ndtri((1 + level) / 2) * np.sqrt(variance))
        return centre - reach, centre + reach

    def _future(self, model: Any, choice: Any, steps: int, X: Any) -> Array:
        check_scalar(steps, "steps", Integral, min_val=1, max_val=MAX_STEPS)
        if (X is None) != (self.exogenous_ is None):
            raise ValueError(
                "Pass X, with one row a step, if and only if fit was given X."
            )
        exogenous, start = _exogenous(self.exogenous_, X, steps), len(self.history_)
        q = self.history_.shape[1] if self.history_.ndim == 2 else 1
        values = np.vstack([self.history_.reshape(start, q), np.empty((steps, q))])
        lags = np.array(_lags(choice), dtype=int)
        for now, known in enumerate(exogenous, start):
            row = np.concatenate([known, values[now - lags].ravel()])
            values[now] = np.ravel(
                model.predict(row[None] if len(row) else np.zeros((1, 1)))
            )
        return values[start:]

    def _with_index(self, values: Array) -> Any:
        return continued(values, self.calendar_, self.history_.ndim == 1)


def _lags(choice: Any) -> list[int]:
    return list(choice) if isinstance(choice, tuple) else list(range(1, choice + 1))


def _is_linear_and_normal(model: Any) -> bool:
    is_linear = hasattr(model, "coef_") and not hasattr(model, "link")
    return is_linear and default_family(model) == Gaussian()


def _table(X: Any) -> Any:
    return np.asarray(X)[:, None] if np.ndim(X) == 1 else X


def _exogenous(encoder: TermEncoder | None, X: Any, n_rows: int) -> Array:
    columns = encoder.transform(_table(X)) if encoder else np.empty((n_rows, 0))
    if len(columns) != n_rows:
        raise ValueError(
            f"X has {len(columns)} rows, and needs {n_rows}: one for each step."
        )
    return columns
