"""Forecasts, their intervals and residuals, of one model or of a weighted mix."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_scalar
lazy import pandas as pd

from .._fit.columns import column_names
from .._inference.quantiles import check_level, t_mixture_limits
from .._linalg import Array
from ..terms import TermEncoder
from .calendar import Calendar, check_future, with_index
from .observed import exogenous_beside, read_values
from .spacing import at_end_of
from .transform import forecasts_of_y, limits_of_y

MAX_STEPS = 1_000_000


class History(NamedTuple):
    """The rows that a forecast continues, in place of the fitted ones."""

    values: Array
    exogenous: Array
    calendar: Calendar | None


class Predictive(NamedTuple):
    """One model's t distributions of the next values, in arrays of shape (steps, series)."""

    mean: Array
    #: None if it was not asked for.
    scale: Array | None
    df: float = np.inf
    #: Whether they are those of the logarithm.
    is_log: bool = False

    @property
    def median(self) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(self.mean) if self.is_log else self.mean


class Member(NamedTuple):
    """A fitted model, its row in the search's table, and its share of the forecast."""

    model: Any
    row: int = 0
    weight: float = 1.0


class Forecaster:
    """The methods of everything that is fitted to a time series."""

    calendar_: Calendar | None
    exogenous_: TermEncoder | None
    #: None for a series of one dimension, and else the number of columns.
    n_columns_: int | None
    _allows_gaps: bool

    @property
    def _shared_transformer(self) -> Any:
        """A fitted transform of y that all the members' distributions are of."""
        return None

    def _chosen(self) -> Member:
        """This raises if there is no fitted model."""
        raise NotImplementedError

    def _predictive(
        self, member: Member, future: Array, history: History | None, has_scale: bool
    ) -> Predictive:
        """`future` holds the exogenous columns, with one row a step."""
        raise NotImplementedError

    def _residuals(self, member: Member, history: History) -> Array:
        raise NotImplementedError

    def forecast(
        self,
        steps: int = 1,
        X: Any = None,
        *,
        history: Any = None,
        history_X: Any = None,
    ) -> Any:
        """Continue the series. After a transform, a forecast is the median.

        Parameters
        ----------
        steps : int, default=1
            How many steps ahead, at most 1,000,000.
        X : array-like or data frame, optional
            The exogenous columns at those steps, if ``fit`` was given some. If it has an
            index of times, they must be those of the steps.
        history : array-like, Series or DataFrame, optional
            The series up to another time, from which to forecast without refitting. It
            holds the earlier values too, and not only the new ones.
        history_X : array-like or data frame, optional
            The exogenous columns beside `history`.

        Returns
        -------
        ndarray, Series or DataFrame
            Shaped as y was, with its pandas index continued.
        """
        return self._forecast([self._chosen()], steps, X, history, history_X)

    def forecast_interval(
        self,
        steps: int = 1,
        X: Any = None,
        *,
        level: float = 0.95,
        history: Any = None,
        history_X: Any = None,
    ) -> tuple[Any, Any]:
        """Return the lower and upper limits of the next values.

        At step h the errors add the variance ``sum_(j<h) Psi_j S Psi_j'``, with the
        moving-average coefficients Psi and the errors' covariance S. The class says what
        else the limits allow for. Those of a transformed series are transformed back.

        Parameters
        ----------
        steps, X, history, history_X
            As for :meth:`forecast`.
        level : float, default=0.95
            The probability that each interval holds its value.

        Returns
        -------
        lower, upper : ndarray, Series or DataFrame
        """
        return self._interval([self._chosen()], steps, X, level, history, history_X)

    def residuals(self, y: Any, X: Any = None) -> Any:
        """Return the errors of the one-step forecasts, on the scale of any transform.

        Parameters
        ----------
        y, X : array-like
            The series and any exogenous columns: those of ``fit``, or newer ones.

        Returns
        -------
        ndarray, Series or DataFrame
            Shaped and labelled as y. It is NaN where y is, and in the first rows, which
            have no forecast.
        """
        member = self._chosen()
        residuals = self._residuals(member, self._read_history(y, X, "y", "X"))
        residuals = residuals.reshape(np.shape(y))
        if not hasattr(y, "iloc"):
            return residuals

        if y.ndim == 1:
            return pd.Series(residuals, y.index, name=y.name)
        return pd.DataFrame(residuals, y.index, y.columns)

    def _forecast(
        self, members: Sequence[Member], steps: int, X: Any, y: Any, past_X: Any
    ) -> Any:
        parts, calendar = self._predictives(members, steps, X, y, past_X, False)
        mixed = sum(
            member.weight * forecasts_of_y(self._shared_transformer, part.median)
            for member, part in zip(members, parts, strict=True)
        )
        return with_index(np.asarray(mixed), calendar, self.n_columns_ is None)

    def _interval(
        self,
        members: Sequence[Member],
        steps: int,
        X: Any,
        level: float,
        y: Any,
        past_X: Any,
    ) -> tuple[Any, Any]:
        check_level(level)
        parts, calendar = self._predictives(members, steps, X, y, past_X, True)
        weights = np.array([member.weight for member in members])
        means, scales, df, is_log = map(np.array, zip(*parts, strict=True))
        limits = t_mixture_limits(means, scales, df, is_log, weights, level)
        lower, upper = (
            with_index(limit, calendar, self.n_columns_ is None)
            for limit in limits_of_y(self._shared_transformer, *limits)
        )
        return lower, upper

    def _predictives(
        self,
        members: Sequence[Member],
        steps: int,
        X: Any,
        y: Any,
        past_X: Any,
        has_scale: bool,
    ) -> tuple[list[Predictive], Calendar | None]:
        check_scalar(steps, "steps", Integral, min_val=1, max_val=MAX_STEPS)
        if y is None and past_X is not None:
            raise ValueError("history_X goes with history, which was not given.")
        history = None
        if y is not None:
            history = self._read_history(y, past_X, "history", "history_X")
        calendar = history.calendar if history else self.calendar_
        self._check_exogenous(X, "future values as X, with one row a step")
        future = exogenous_beside(np.zeros((steps, 1)), self.exogenous_, X, "step")
        check_future(calendar, X, steps)
        parts = [self._predictive(one, future, history, has_scale) for one in members]
        return parts, calendar

    def _check_exogenous(self, X: Any, wanted: str) -> None:
        if X is None and self.exogenous_ is not None:
            raise ValueError(
                f"The model was fitted with exogenous columns. Pass their {wanted}."
            )
        if X is not None and self.exogenous_ is None:
            raise ValueError(
                "The model was fitted without X, so it cannot use one. To forecast from "
                "newer values of the series, pass them as history=."
            )

    def _read_history(self, y: Any, X: Any, name: str, name_of_X: str) -> History:
        values, n_series = read_values(y, self._allows_gaps), self.n_columns_ or 1
        if values.shape[1] != n_series:
            raise ValueError(
                f"{name} has {values.shape[1]} series, and the fit had {n_series}."
            )
        if n_series > 1 and self.calendar_ and hasattr(y, "columns"):
            names = self.calendar_["names"]
            if column_names(y) != names:
                raise ValueError(
                    f"{name} must have the columns {names}, in that order."
                )
        self._check_exogenous(X, f"values beside {name} as {name_of_X}")
        calendar = at_end_of(self.calendar_, y, X, name)
        if calendar and (y.ndim == 1) != (self.n_columns_ is None):
            calendar["names"] = y.columns[0] if y.ndim == 2 else [y.name]
        exogenous = exogenous_beside(values, self.exogenous_, X, f"row of {name}")
        return History(values, exogenous, calendar)
