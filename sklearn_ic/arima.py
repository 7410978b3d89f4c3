"""The search for an ARIMA model."""

from collections.abc import Iterable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.utils import check_scalar

from ._arima.fits import fit_given
from ._arima.series import Series
from ._arima.specification import Specification
from ._fit.data import Data
from ._fit.threads import one_blas_thread
from ._inference.quantiles import check_level
from ._linalg import Array
from ._selection.base import BaseICSearch
from ._selection.entries import entry_name
from ._selection.exploration import Exploration, Task
from ._selection.notes import flag_notes
from ._series.arima_exploration import ArimaExploration, Proposal
from ._series.arima_inputs import (
    check_model,
    is_auto,
    read_observed,
    read_transform,
    series_of,
)
from ._series.arima_stepwise import Proposed, Space, Stepwise
from ._series.forecaster import Member
from .arima_model import ARIMA, ArimaForecaster
from .criteria import AICc, Criterion
from .table import CoefficientTable


class ICArimaSearch(ArimaForecaster, BaseICSearch):
    """Choose a seasonal ARIMA model by an information criterion.

    The search chooses the differencing, a mean or drift, the orders, and whether to take
    logarithms. Each model is an :class:`~sklearn_ic.ARIMA`, fitted by exact maximum
    likelihood. All are scored by ``sum ln p(y_t | y_1, ..., y_(t-1))`` over the same rows,
    those that the most differenced one leaves. With one differencing, that is the
    log-likelihood of R's ``arima``. A logarithm adds its Jacobian, ``-sum ln y_t``.

    A first set of small models covers every differencing and transform. Those that
    extrapolate boldly must lead by 10 to stay. The neighbours of the best models are then
    fitted, until the best have none left.

    Intervals allow for the estimation of the variance, the constant and the exogenous
    coefficients. Those of given `orders` take the estimates as true, as R's do.

    Parameters
    ----------
    period : int or "auto", default="auto"
        The rows in a season's cycle, at most 366; 1 for no season. "auto" takes it from a
        pandas index of times, and otherwise tests the values for one of at most 60.
    orders : list of pairs, optional
        The only models to fit, as ``[((p, d, q), (P, D, Q)), ...]``. Each has a mean if
        nothing is differenced, and no drift.
    transform : {"auto", "log"} or None, default="auto"
        "auto" tries the logarithm of a positive series, unless `orders` is given.
    d, seasonal_d : int or "auto", default="auto"
        Fix the number of plain or of seasonal differences.
    max_order : int, default=5
        The highest ``p + q + P + Q``. ``P + Q`` is at most 2.
    scoring : str, Criterion, list or dict, default="auto"
        Criteria, as for :class:`ICSearchCV`. "auto" is AICc. Metrics are refused.
    refit : bool, str or callable, default=True
        As for :class:`ICSearchCV`.
    verbose : int, default=0
        At the end, 1 prints the number of models and the time, and 2 also lists them.

    Attributes
    ----------
    best_order_, best_seasonal_order_ : tuple of three int
        (p, d, q) and (P, D, Q) of the winner.
    best_params_ : dict
        Those two, its ``constant`` and its ``transform``.
    best_estimator_ : ARIMA
    period_ : int
    cv_results_ : dict
        As for :class:`ICSearchCV`, with each row's name under ``model``. The other
        attributes of that class are set too, except ``scorer_``.

    References
    ----------
    Hyndman and Khandakar (2008), Journal of Statistical Software 27(3).

    Examples
    --------
    >>> y = [3, 5, 7, 9, 11, 13]
    >>> ICArimaSearch().fit(y).forecast(2)
    array([15., 17.])
    """

    period: Any
    orders: Any
    transform: Any
    d: Any
    seasonal_d: Any
    max_order: int
    standard_errors_: Array
    # What the other searches take as parameters has one possible value here.
    estimator, family, df, weight_type = None, "auto", "auto", "auto"
    share_work, n_jobs, pre_dispatch, error_score, random_state = True, 1, 1, "raise", 0

    def __init__(
        self,
        *,
        period: Any = "auto",
        orders: Any = None,
        transform: Any = "auto",
        d: Any = "auto",
        seasonal_d: Any = "auto",
        max_order: int = 5,
        scoring: Any = "auto",
        refit: Any = True,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def fit(self, y: Any, X: Any = None) -> ICArimaSearch:
        """Fit and rank the models.

        Parameters
        ----------
        y : array-like or Series
            One series, evenly spaced and oldest first. NaN marks a missing value.
        X : array-like or data frame, optional
            Exogenous columns, which every model has. A pandas index must match that of y.

        Returns
        -------
        self
        """
        self._search(y, X, {})
        return self

    def _default_criterion(self, data: Data) -> Criterion:
        return AICc()

    def _explore(self, task: Task) -> Exploration:
        for entry in task.scoring.entries.values():
            if not isinstance(entry, Criterion):
                raise ValueError(
                    f"ICArimaSearch ranks by criteria, and {entry_name(entry)!r} is not one. "
                    "To measure a metric, backtest with forecast(history=...)."
                )
        observed = read_observed(task.data.X, task.data.y)
        series = series_of(observed, self.period)
        if self.orders is None:
            propose, intervals = self._stepwise(series), "student"
        else:
            propose, intervals = self._given(series), "plug_in"
        as_estimator = partial(ARIMA._of, observed=observed, intervals=intervals)
        with one_blas_thread():
            return ArimaExploration(observed, propose, as_estimator, task)

    def _stepwise(self, series: Series) -> Proposal:
        if is_auto(self.transform):
            logs = (False, True) if series.values.min() > 0 else (False,)
        else:
            logs = (read_transform(self.transform),)
        d, D = (
            None
            if is_auto(value)
            else int(check_scalar(value, name, Integral, min_val=0, max_val=2))
            for name, value in (("d", self.d), ("seasonal_d", self.seasonal_d))
        )
        check_scalar(self.max_order, "max_order", Integral, min_val=0)
        space = Space(logs, d, D, self.max_order)
        check_model(space.simplest, series)
        return lambda rank: Stepwise(series, space, rank).proposed

    def _given(self, series: Series) -> Proposal:
        if not (is_auto(self.d) and is_auto(self.seasonal_d) and self.max_order == 5):
            raise ValueError(
                "Pass orders, or else d, seasonal_d and max_order; not both."
            )
        pairs = list(self.orders) if isinstance(self.orders, Iterable) else []
        if not pairs or not all(
            isinstance(p, Iterable) and len(list(p)) == 2 for p in pairs
        ):
            raise ValueError(
                "orders must be a list of pairs ((p, d, q), (P, D, Q)), such as "
                f"[((1, 1, 1), (0, 0, 0))]; got {self.orders!r}."
            )
        is_log = not is_auto(self.transform) and read_transform(self.transform)
        models = [
            Specification.read(plain, seasonal, is_log) for plain, seasonal in pairs
        ]
        for model in models:
            check_model(model, series)
        return lambda rank: Proposed(fit_given(series, models))

    def _chosen(self) -> Member:
        self._check_has_model()
        return Member(self.best_estimator_, self.best_index_)

    def coefficients(self, *, level: float = 0.95) -> CoefficientTable:
        """Return the winner's coefficients, with errors from the observed information.

        Parameters
        ----------
        level : float, default=0.95
            The confidence level of the limits ``estimate -/+ z std_error``.

        Returns
        -------
        CoefficientTable
            With the columns ``term``, ``estimate``, ``std_error``, ``lower`` and ``upper``.
        """
        check_level(level)
        model, errors = self._chosen().model, self.standard_errors_
        margins = ndtri((1 + level) / 2) * errors
        columns = {
            "term": model.coef_names_,
            "estimate": model.coef_,
            "std_error": errors,
            "lower": model.coef_ - margins,
            "upper": model.coef_ + margins,
        }
        notes = [
            f"The model is {self.cv_results_['model'][self.best_index_]}, and sigma is "
            f"{model.sigma_:.4g}. The limits are {100 * level:g}% Wald intervals.",
            *flag_notes(self.cv_results_, np.array([self.best_index_])),
        ]
        if np.isnan(errors).any():
            notes.append(
                "A blank standard error marks what the series does not determine."
            )
        return CoefficientTable(columns, notes)
