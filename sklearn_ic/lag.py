"""The search for the order of an autoregression."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.base import is_regressor
from sklearn.linear_model import LinearRegression
from sklearn.utils import check_scalar

from ._fit.data import Data
from ._fit.registry import class_name
from ._inference.intervals import check_level
from ._linalg import Array
from ._selection.base import BaseICSearch
from ._selection.exploration import Exploration, Task
from ._series.calendar import Calendar, check_future, with_index
from ._series.exploration import LagExploration
from ._series.lags import exogenous_columns
from ._series.orders import Choice, lags_of
from ._series.recursion import Recursion, forecast_variances, forecasts
from ._series.seasons import indicators
from ._series.transform import forecasts_of_y, limits_of_y, split_transforms
from .criteria import AICc, Criterion
from .terms import TermEncoder

MAX_STEPS = 1_000_000


class ICLagSearch(BaseICSearch):
    """Choose the order of an autoregression by an information criterion.

    Order p is the model ``y_t = f(y_(t-1), ..., y_(t-p), x_t) + e_t``. All orders
    are scored on the same rows, those after the first `max_lag`. The winner is then
    refitted on all the rows that its own order allows.

    Forecasts do not explode. If the fit is linear in its lags, with the coefficients
    A_j and a largest root r above 1, they use ``A_j / r**j``, with the intercept and
    the exogenous coefficients estimated again. A nonlinear model's forecasts are held
    within the range of the series, widened by that range on each side.

    Parameters
    ----------
    estimator : regressor, optional
        The model f. By default, least squares with an intercept. The transform of a
        ``TransformedTargetRegressor`` is applied to the whole series, lags included.
    max_lag : int or "auto", default="auto"
        The highest order. "auto" is ``10 log10(n)``, lowered until the largest
        model has two rows for each coefficient and its columns are independent. It also
        tests for a season, and gives every order seasonal indicators if the series
        has at most 8 whole seasons, or the period is beyond the highest order.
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
    period_ : int
        The period of the seasonal indicators, or 1 if there are none.
    best_estimator_ : estimator
        The refitted model, never damped. Its columns are the exogenous ones, then an
        indicator for each season but the first row's, then every series at the first
        lag, then at the next.
    explosive_root_ : float or None
        r, if the forecasts are damped.
    transformer_ : transformer or None
        The fitted transform of the series.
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
    calendar_: Calendar | None
    exogenous_: TermEncoder | None
    residual_covariance_: Array
    period_: int
    next_season_: int
    explosive_root_: float | None
    transformer_: Any
    recursions_: dict[Choice, Recursion]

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

    def _default_criterion(self, data: Data) -> Criterion | None:
        regressor, _ = split_transforms(self._regressor)
        return AICc() if class_name(regressor) == "LinearRegression" else None

    def fit(self, y: Any, X: Any = None) -> ICLagSearch:
        """Score every order, and refit the best.

        Parameters
        ----------
        y : array-like, Series or DataFrame
            One series, or one in each column, evenly spaced and oldest first.
        X : array-like or data frame, optional
            Exogenous columns, which every order uses at the same time step. A pandas
            index must match that of y.

        Returns
        -------
        self
        """
        self._search(y, X, {})
        return self

    def _explore(self, task: Task) -> Exploration:
        if not is_regressor(self._regressor):
            raise TypeError(f"estimator must be a regressor; got {self._regressor!r}.")
        return LagExploration(self, task)

    def forecast(self, steps: int = 1, X: Any = None) -> Any:
        """Continue the series, feeding each forecast into the next.

        Parameters
        ----------
        steps : int, default=1
            How many steps ahead, at most 1,000,000.
        X : array-like or data frame, optional
            The exogenous columns at those steps, if the search was fitted with some.
            If it has an index of times, they must be those of the steps.

        Returns
        -------
        ndarray, Series or DataFrame
            Shaped as y was, with its pandas index continued.
        """
        self._check_has_model()
        return self._with_index(
            self._future(self.best_estimator_, self.best_lag_, steps, X)
        )

    def forecast_interval(
        self, steps: int = 1, X: Any = None, *, level: float = 0.95
    ) -> tuple[Any, Any]:
        """Return the lower and upper prediction limits of a linear model.

        The variance at step h is the diagonal of ``sum_(j<h) Psi_j S Psi_j'``, with
        the moving-average coefficients Psi and the residual covariance S. It leaves
        out the uncertainty of the coefficients and of the order. With a transform,
        these limits are of the transformed series, and are transformed back.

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
        check_level(level)
        self._check_has_model()
        if not hasattr(self, "residual_covariance_"):
            raise ValueError(
                "Prediction intervals need a model that is linear in the lags, with "
                f"normal errors; the chosen one is {self.best_estimator_!r}."
            )
        choice = self.best_lag_
        centre = self._transformed_future(self.best_estimator_, choice, steps, X)
        variance = forecast_variances(
            self.recursions_[choice]["coef"],
            lags_of(choice),
            self.residual_covariance_,
            steps,
        )
        reach = ndtri((1 + level) / 2) * np.sqrt(variance)
        lower, upper = limits_of_y(self.transformer_, centre, reach)
        return self._with_index(lower), self._with_index(upper)

    def _future(self, model: Any, choice: Choice, steps: int, X: Any) -> Array:
        """The forecasts of the winner or of an average's member, shaped (steps, series)."""
        future = self._transformed_future(model, choice, steps, X)
        return forecasts_of_y(self.transformer_, future)

    def _transformed_future(
        self, model: Any, choice: Choice, steps: int, X: Any
    ) -> Array:
        check_scalar(steps, "steps", Integral, min_val=1, max_val=MAX_STEPS)
        if X is None and self.exogenous_ is not None:
            raise ValueError(
                "The search was fitted with exogenous columns. Pass their future "
                "values as X, with one row a step."
            )
        if X is not None and self.exogenous_ is None:
            raise ValueError("The search was fitted without X, so it cannot use one.")
        given = exogenous_columns(self.exogenous_, X, steps, "step")
        check_future(self.calendar_, X, steps)
        return forecasts(
            model if self.transformer_ is None else model.regressor_,
            self.recursions_.get(choice, Recursion()),
            lags_of(choice),
            self.history_[:, None] if self.history_.ndim == 1 else self.history_,
            np.hstack([given, indicators(self.period_, self.next_season_, steps)]),
        )

    def _with_index(self, values: Array) -> Any:
        return with_index(values, self.calendar_, self.history_.ndim == 1)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "history_" in state and "recursions_" not in state:  # stored formats 1 to 3
            recursion = Recursion()
            if "residual_covariance_" in state:
                q, count = (
                    len(state["residual_covariance_"]),
                    len(lags_of(state["best_lag_"])),
                )
                coef = np.reshape(state["best_estimator_"].coef_, (q, -1))
                coef = coef[:, coef.shape[1] - q * count :].reshape(q, count, q)
                recursion["coef"] = coef.transpose(1, 0, 2)
            state = state | {
                "period_": 1,
                "next_season_": 0,
                "explosive_root_": None,
                "transformer_": None,
                "recursions_": {state["best_lag_"]: recursion},
            }
        super().__setstate__(state)
