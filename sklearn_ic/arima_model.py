"""One ARIMA model, fitted by exact maximum likelihood."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from ._arima.equation import Equation, equation_of, mean_and_scale, run
from ._arima.fits import Fit, fit_given
from ._arima.polynomials import Layout
from ._arima.prediction import State
from ._arima.series import Series
from ._arima.specification import Specification
from ._fit.threads import one_blas_thread
from ._linalg import Array
from ._selection.base import forget_fit
from ._series.arima_inputs import (
    check_model,
    is_auto,
    read_observed,
    read_transform,
    series_of,
)
from ._series.forecaster import Forecaster, History, Member, Predictive
from ._series.observed import Observed


class ArimaForecaster(Forecaster):
    """Forecasts with members that are fitted `ARIMA` models."""

    _allows_gaps = True

    def _predictive(
        self, member: Member, future: Array, history: History | None, has_scale: bool
    ) -> Predictive:
        equation, state = member.model.equation_, member.model.state_
        if history:
            state = run(equation, _series(history, equation)).state
        mean, scale = mean_and_scale(equation, state, future, has_scale)
        return Predictive(
            mean[:, None],
            None if scale is None else scale[:, None],
            equation["df"],
            Specification(*equation["model"]).is_log,
        )

    def _residuals(self, member: Member, history: History) -> Array:
        equation = member.model.equation_
        series = _series(history, equation)
        innovations = run(equation, series).innovations[0]
        is_scored = series.differencing(Specification(*equation["model"])).is_scored
        residuals = np.full(len(history.values), np.nan)
        residuals[-len(innovations) :] = np.where(is_scored, innovations, np.nan)
        return residuals


def _series(history: History, equation: Equation) -> Series:
    return Series(history.values[:, 0], history.exogenous, equation["period"])


class ARIMA(ArimaForecaster, BaseEstimator):
    """A regression with seasonal ARIMA errors. :class:`ICArimaSearch` chooses one.

    With the lag operator B and the period m, the model is ``phi(B) Phi(B^m) (1 - B)^d
    (1 - B^m)^D (y_t - x_t'b) = theta(B) Theta(B^m) e_t``, for independent normal e_t. The
    signs, the likelihood and the residuals are those of R's ``arima(method="ML")``. The fit
    is stationary and invertible, and y may have missing values.

    Parameters
    ----------
    order, seasonal_order : tuple of three int, default=(0, 0, 0)
        (p, d, q) and (P, D, Q).
    period : int or "auto", default="auto"
        m, as for :class:`ICArimaSearch`.
    constant : {"auto", "mean", "drift"} or None, default="auto"
        A mean needs ``d + D = 0``. A drift, the slope of a straight line in time, needs
        ``d + D = 1``. "auto" is a mean where that is possible, and otherwise None.
    transform : "log" or None, default=None
        Whether the model is of ``ln y``.
    intervals : {"plug_in", "student"}, default="plug_in"
        "plug_in" takes the estimates as true, as R's ``predict`` does. "student" allows for
        the estimation of sigma and b: it takes the residual degrees of freedom for the
        variance and for Student's t, and adds the variance that b gives a forecast.
    start : array-like, optional
        ARMA coefficients to start from, in the order of `coef_`.

    Attributes
    ----------
    coef_ : ndarray
        Those of phi, theta, Phi and Theta, then any constant, then the exogenous ones.
    coef_names_ : list of str
        Such as ``ar1``, ``sma1`` and ``drift``.
    sigma_ : float
        The maximum-likelihood estimate of the standard deviation of e_t.
    log_likelihood_, n_obs_ : float, int
        Of the observed values that differencing leaves, with a logarithm's Jacobian.
    period_ : int

    References
    ----------
    Ansley (1979), Biometrika 66, 59-65.

    Examples
    --------
    >>> ARIMA((0, 1, 0), constant="drift").fit([1, 4, 5, 7]).forecast(2)
    array([ 9., 11.])
    """

    equation_: Equation
    state_: State

    def __init__(
        self,
        order: Any = (0, 0, 0),
        seasonal_order: Any = (0, 0, 0),
        *,
        period: Any = "auto",
        constant: str | None = "auto",
        transform: str | None = None,
        intervals: str = "plug_in",
        start: Any = None,
    ) -> None:
        self.order, self.seasonal_order, self.period = order, seasonal_order, period
        self.constant, self.transform = constant, transform
        self.intervals, self.start = intervals, start

    def fit(self, y: Any, X: Any = None) -> ARIMA:
        """Maximise the likelihood.

        Parameters
        ----------
        y, X : array-like
            As for :meth:`ICArimaSearch.fit`.

        Returns
        -------
        self
        """
        forget_fit(self)
        if self.intervals not in ("plug_in", "student"):
            raise ValueError(
                f"intervals must be 'plug_in' or 'student'; got {self.intervals!r}."
            )
        model, observed = self._specification(), read_observed(y, X)
        series = series_of(observed, self.period)
        check_model(model, series)
        with one_blas_thread():
            (fit,) = fit_given(series, [model], self._start(model))
        return self._keep(fit, observed)

    def _specification(self) -> Specification:
        is_log = read_transform(self.transform)
        model = Specification.read(self.order, self.seasonal_order, is_log)
        if is_auto(self.constant):
            return model
        possible = [None, *["mean", "drift"][model.n_differences :][:1]]
        if self.constant not in possible:
            raise ValueError(
                f"With d + D = {model.n_differences}, constant must be 'auto' or one of "
                f"{possible}; got {self.constant!r}."
            )
        return model._replace(has_constant=self.constant is not None)

    def _start(self, model: Specification) -> Array | None:
        if self.start is None:
            return None
        start = check_array(
            self.start,
            ensure_2d=False,
            dtype=float,
            ensure_min_samples=0,
            input_name="start",
        )
        if start.shape == (sum(model.counts),):
            parameters = Layout(*model.counts, period=1).parameters(start)
            if np.isfinite(parameters).all():
                return parameters
        raise ValueError(
            f"start must hold the {sum(model.counts)} ARMA coefficients of a stationary "
            f"model; got {self.start!r}."
        )

    @classmethod
    def _of(cls, fit: Fit, observed: Observed, intervals: str) -> ARIMA:
        """For a search, which fits its models together. A clone's fit has the same result."""
        model = cls(
            **fit.model.parameters,
            period=fit.series.period,
            intervals=intervals,
            start=tuple(fit.arma_coef.tolist()),
        )
        return model._keep(fit, observed)

    def _keep(self, fit: Fit, observed: Observed) -> ARIMA:
        equation = equation_of(fit, self.intervals == "student")
        self.__dict__.update(
            observed.attributes(),
            equation_=equation,
            state_=run(equation, fit.series).state,
            coef_=np.append(fit.arma_coef, equation["beta"]),
            coef_names_=fit.model.coefficient_names + observed.exogenous_names,
            sigma_=fit.sigma,
            log_likelihood_=fit.score(fit.is_scored).log_likelihood,
            n_obs_=int(fit.is_scored.sum()),
            period_=fit.series.period,
        )
        return self

    def _chosen(self) -> Member:
        check_is_fitted(self)
        return Member(self)
