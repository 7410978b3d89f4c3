"""The search for the order of an autoregression."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.linear_model import LinearRegression

from ._fit.data import Data
from ._fit.registry import class_name
from ._linalg import Array
from ._selection.base import BaseICSearch
from ._selection.exploration import Exploration, Task
from ._series.calendar import has_times, steps_between
from ._series.forecaster import Forecaster, History, Member, Predictive
from ._series.lag_exploration import LagExploration
from ._series.lag_orders import lags_of
from ._series.lags import lagged, with_exogenous_lags
from ._series.recursion import Recursion, forecast_variances, forecasts, one_step
from ._series.seasons import indicators
from ._series.transform import image_of, split_transforms
from .criteria import AICc, Criterion


class ICLagSearch(Forecaster, BaseICSearch):
    """Choose the order of an autoregression by an information criterion.

    Order p is the model ``y_t = f(y_(t-1), ..., y_(t-p), x_t) + e_t``. All orders
    are scored on the same rows, those after the first `max_lag`. The winner is then
    refitted on all the rows that its own order allows.

    Forecasts do not explode. If the fit is linear in its lags, with the coefficients
    A_j and a largest root r above 1, they use ``A_j / r**j``, with the intercept and
    the exogenous coefficients estimated again. A nonlinear model's forecasts are held
    within the range of the series, widened by that range on each side.

    Intervals need a linear model with normal errors. They leave out the uncertainty of
    the coefficients and of the order.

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
    max_exog_lag : int, default=0
        Each order is tried with the exogenous columns at the lags 0 to s, for every s up
        to this. That is an autoregressive distributed lag model.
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
    best_exog_lag_ : int
        The chosen s.
    max_lag_ : int
        The highest lag that was tried.
    period_ : int
        The period of the seasonal indicators, or 1 if there are none.
    best_estimator_ : estimator
        The refitted model, never damped. Its columns are the exogenous ones, then an
        indicator for each season but the first row's, then the exogenous ones at each
        of their lags, then every series at the first lag, then at the next.
    explosive_root_ : float or None
        r, if the forecasts are damped.
    transformer_ : transformer or None
        The fitted transform of the series.
    residual_covariance_ : ndarray
        For a linear model with normal errors: the residuals' cross-products per
        residual degree of freedom.
    cv_results_ : dict
        As for :class:`ICSearchCV`, with one row an order, from 0 up, under
        ``param_lag``; with `max_exog_lag`, one for each ``param_exog_lag`` too. The
        other attributes of that class are set too.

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
    max_exog_lag: int = 0  # for searches that were stored without the parameter
    period_: int
    transformer_: Any
    #: The last rows of the transformed series and of X, and the season that follows.
    history_: Array
    exogenous_history_: Array
    next_season_: int
    #: Tells whether a history without times starts in the same season as the fit did.
    first_row_: Array | None
    #: By the row of the table, for the winner and for an average's members.
    recursions_: dict[int, Recursion]
    _allows_gaps = False

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_lag: Any = "auto",
        lags: Any = None,
        max_exog_lag: int = 0,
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

    @property
    def _shared_transformer(self) -> Any:
        return self.transformer_

    def _chosen(self) -> Member:
        self._check_has_model()
        return Member(self.best_estimator_, self.best_index_)

    def _parts(self, member: Member) -> tuple[Any, Recursion, list[int], int]:
        """The regressor inside any transform, its recursion, its lags and X's highest."""
        params = self.cv_results_["params"][member.row]
        return (
            member.model if self.transformer_ is None else member.model.regressor_,
            self.recursions_.get(member.row, Recursion()),
            lags_of(params["lag"]),
            params.get("exog_lag", 0),
        )

    def _predictive(
        self, member: Member, future: Array, history: History | None, has_scale: bool
    ) -> Predictive:
        regressor, recursion, lags, exog_lag = self._parts(member)
        if has_scale and "covariance" not in recursion:
            raise ValueError(
                "Prediction intervals need a model that is linear in the lags, with normal "
                f"errors, and {member.model!r} has no covariance of such errors. An average "
                "that was stored by a release before 0.7 must be fitted again."
            )
        values, past, season = self.history_, self.exogenous_history_, self.next_season_
        if history:
            _check_length(history, max([exog_lag, *lags]))
            values, past = (
                image_of(self.transformer_, history.values),
                history.exogenous,
            )
            season = self._season_after(history)
        given = (
            np.vstack([past[len(past) - exog_lag :], future]) if exog_lag else future
        )
        seasonal = indicators(self.period_, season - exog_lag, len(given))
        exogenous = with_exogenous_lags(given, seasonal, exog_lag)[exog_lag:]
        mean = forecasts(regressor, recursion, lags, values, exogenous)
        if not has_scale:
            return Predictive(mean, None)
        return Predictive(mean, np.sqrt(forecast_variances(recursion, lags, len(mean))))

    def _residuals(self, member: Member, history: History) -> Array:
        regressor, recursion, lags, exog_lag = self._parts(member)
        values = image_of(self.transformer_, history.values)
        n, start = len(values), max([exog_lag, *lags])
        _check_length(history, start + 1)
        seasonal = indicators(self.period_, self._season_after(history) - n, n)
        exogenous = with_exogenous_lags(history.exogenous, seasonal, exog_lag)
        residuals = np.full(values.shape, np.nan)
        inputs = lagged(values, lags, start, exogenous)
        residuals[start:] = values[start:] - one_step(regressor, recursion, inputs)
        return residuals

    def _season_after(self, history: History) -> int:
        fitted, newer = self.calendar_, history.calendar
        if self.period_ == 1:
            return 0
        if fitted and newer and has_times(fitted) and has_times(newer):
            return self.next_season_ + steps_between(fitted, newer)
        first = self.first_row_
        if first is not None and not np.allclose(history.values[0], first, 1e-6, 0):
            raise ValueError(
                "The model has seasonal indicators, and the season of these rows is not "
                "known. Start them where the fitted series started, or give both an "
                "index of times."
            )
        return len(history.values)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "history_" in state and "recursions_" not in state:
            state = _as_format_4(state)
        if "history_" in state and "n_columns_" not in state:
            state = _as_format_6(state)
        super().__setstate__(state)


def _check_length(history: History, needed: int) -> None:
    if len(history.values) < needed:
        raise ValueError(
            f"The model's lags need {needed} rows of the series, and were given "
            f"{len(history.values)}. Pass the earlier values too."
        )


def _as_format_4(state: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 to 3 had no seasons, transforms or damping."""
    recursion = Recursion()
    if "residual_covariance_" in state:
        q, count = len(state["residual_covariance_"]), len(lags_of(state["best_lag_"]))
        coef = np.reshape(state["best_estimator_"].coef_, (q, -1))
        coef = coef[:, coef.shape[1] - q * count :].reshape(q, count, q)
        recursion["coef"] = coef.transpose(1, 0, 2)
    return state | {
        "period_": 1,
        "next_season_": 0,
        "explosive_root_": None,
        "transformer_": None,
        "recursions_": {state["best_lag_"]: recursion},
    }


def _as_format_6(state: dict[str, Any]) -> dict[str, Any]:
    """Formats 4 and 5 had no exogenous lags, and kept the recursions by their lags."""
    history, by_lag = state["history_"], state["recursions_"]
    recursions = {
        row: by_lag[params["lag"]]
        for row, params in enumerate(state["cv_results_"]["params"])
        if params["lag"] in by_lag
    }
    if "residual_covariance_" in state:
        recursions[state["best_index_"]]["covariance"] = state["residual_covariance_"]
    return state | {
        "best_exog_lag_": 0,
        "first_row_": None,
        "history_": history[:, None] if history.ndim == 1 else history,
        "exogenous_history_": np.empty((0, 0)),
        "n_columns_": None if history.ndim == 1 else history.shape[1],
        "recursions_": recursions,
    }
