"""Plots of a search."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.utils.validation import check_is_fitted

from ._plots.candidates import CandidatePlots
from ._plots.coefficients import draw_coefficients
from ._plots.forecast import ForecastLines, draw_forecast
from ._selection.labels import (
    candidate_columns,
    candidate_label,
    has_model_names,
    parameter_values,
)
from ._selection.report import metric_names
from .table import CoefficientTable, format_value

_KINDS = ("auto", "curve", "heatmap", "weights", "terms", "coefficients")


class ICDisplay:
    """Plot the criteria, weights, terms, coefficients or forecasts of a search.

    It needs Matplotlib. Make one with :meth:`from_search` or :meth:`from_forecast`.
    Candidates that were set aside are left out.
    A metric is drawn as it is read, so an error is positive. Its bars span one standard
    error of each candidate's difference from the winner.

    Parameters
    ----------
    results : dict
        The search's ``cv_results_``.
    criterion : str
        The name of its deciding criterion or metric.
    coefficients : CoefficientTable, optional
        What a plot of coefficients shows.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    lines_ : list of Line2D
        For a curve, one line a criterion. For a forecast, two a series.
    im_ : AxesImage
        For a heat map or a plot of terms.
    bars_ : BarContainer
        For a plot of weights. A metric has no weights, so the bars are its differences.
    errorbars_ : ErrorbarContainer
        For a plot of coefficients.
    """

    coefficients: CoefficientTable | None = None

    def __init__(
        self,
        results: Mapping[str, Any],
        criterion: str,
        coefficients: CoefficientTable | None = None,
    ) -> None:
        self.results, self.criterion, self.coefficients = (
            results,
            criterion,
            coefficients,
        )

    @classmethod
    def from_coefficients(cls, table: CoefficientTable, **options: Any) -> ICDisplay:
        """Plot each estimate with its interval, the intercept aside.

        Parameters
        ----------
        table : CoefficientTable
            From ``coefficients()``, with any level or form.
        **options
            Passed to :meth:`plot`: `ax` and `top`.

        Returns
        -------
        ICDisplay
        """
        return cls({}, "", table).plot(kind="coefficients", **options)

    @classmethod
    def from_forecast(
        cls,
        model: Any,
        y: Any,
        steps: int,
        X: Any = None,
        *,
        level: float | None = 0.95,
        ax: Any = None,
    ) -> ICDisplay:
        """Plot a series, and a fitted model's forecast with its interval.

        Parameters
        ----------
        model : ICArimaSearch, ICLagSearch, ARIMA or ICAverage
        y : array-like, Series or DataFrame
            The values to draw. With an index of times they may be any part of the series,
            later ones too. Otherwise the forecast is drawn after them.
        steps, X
            As for ``model.forecast``.
        level : float or None, default=0.95
            That of the interval; None for no interval.
        ax : matplotlib Axes, optional
            Where to draw; by default, a new figure.

        Returns
        -------
        ICDisplay
        """
        limits = () if level is None else model.forecast_interval(steps, X, level=level)
        lines = ForecastLines.of(y, model.forecast(steps, X), limits)
        display = cls({}, "")
        display._open(ax)
        display.lines_ = draw_forecast(display.ax_, lines, level)
        return display

    @classmethod
    def from_search(cls, search: Any, **options: Any) -> ICDisplay:
        """Plot a fitted search.

        Parameters
        ----------
        search : search or ICAverage
            Any fitted search of this package. Of an average, "auto" plots the coefficients
            if it has them, and other kinds show its search.
        **options
            Passed to :meth:`plot`: `ax`, `kind`, `param`, `criteria` and `top`.

        Returns
        -------
        ICDisplay
        """
        check_is_fitted(search)
        inner, table = getattr(search, "search_", search), None
        if options.get("kind", "auto") == "auto" and hasattr(search, "coef_names_"):
            options["kind"] = "coefficients"
        if options.get("kind") == "coefficients":
            table = search.coefficients()
        return cls(inner.cv_results_, inner.criterion_, table).plot(**options)

    def plot(
        self,
        ax: Any = None,
        *,
        kind: str = "auto",
        param: str | Sequence[str] | None = None,
        criteria: Sequence[str] | None = None,
        top: int | None = None,
    ) -> ICDisplay:
        """Draw the plot.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default, a new figure.
        kind : {"auto", "curve", "heatmap", "weights", "terms", "coefficients"}, default="auto"
            "auto" is the terms of a subset search, the weights of an ARIMA search, a curve
            for one parameter, a heat map for two, and otherwise the weights.
        param : str or pair of str, optional
            The parameters along the axes. Each point shows the best candidate over
            the other parameters.
        criteria : list of str, optional
            The curves to draw; by default the deciding criterion, AIC, BIC and HQIC,
            or the deciding metric alone.
        top : int, optional
            How many candidates a plot of weights or terms shows, by default 15; or how many
            coefficients, by default the 40 that are most standard errors from zero.

        Returns
        -------
        self
        """
        if kind == "coefficients":
            if self.coefficients is None:
                raise ValueError(
                    "Make this plot with from_search or from_coefficients."
                )
            self._open(ax)
            self.errorbars_ = draw_coefficients(self.ax_, self.coefficients, top or 40)
            return self
        labels = parameter_values(self.results)
        varied = [
            name
            for name, cells in labels.items()
            if len(set(map(format_value, cells))) > 1
        ]
        params = [param] if isinstance(param, str) else list(param or varied)
        if kind == "auto" and "terms" in self.results:
            kind = "terms"
        elif kind == "auto" and has_model_names(self.results) and not param:
            kind = "weights"
        elif kind == "auto":
            kind = {1: "curve", 2: "heatmap"}.get(len(params), "weights")
        if kind not in _KINDS or (kind == "terms" and "terms" not in self.results):
            raise ValueError(
                f"kind must be one of {_KINDS}, and 'terms' needs a subset search; got {kind!r}."
            )
        count = {"curve": 1, "heatmap": 2}.get(kind)
        if count and (len(params) != count or not set(params) <= labels.keys()):
            raise ValueError(
                f"A {kind} needs param= to name {count} of {list(labels)}; got {params}."
            )
        self._open(ax)
        plots = CandidatePlots(self.results, self.criterion, self.ax_)
        best = plots.best_rows(top or 15)
        if kind == "curve":
            default = [self.criterion] + ["aic", "bic", "hqic"] * (
                self.criterion not in ("gcv", "cp", *metric_names(self.results))
                and self.criterion in self.results
            )
            self.lines_ = plots.curve(
                params[0], list(dict.fromkeys(criteria or default))
            )
        elif kind == "heatmap":
            self.im_ = plots.heatmap(*params)
        elif kind == "weights":
            columns = candidate_columns(self.results)
            self.bars_ = plots.weights(
                best, [candidate_label(columns, row) for row in best]
            )
        else:
            self.im_ = plots.terms(best)
        return self

    def _open(self, ax: Any) -> None:
        try:
            import matplotlib.pyplot as plt
        except ImportError as error:
            raise ImportError(
                "ICDisplay needs Matplotlib: pip install matplotlib."
            ) from error
        self.ax_ = ax or plt.subplots(layout="constrained")[1]
        self.figure_ = self.ax_.figure
