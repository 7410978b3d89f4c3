"""Plots of a search."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._fit.status import SET_ASIDE
from ._linalg import Array
from ._selection.report import (
    candidate_columns,
    candidate_label,
    is_greater_better,
    metric_names,
)
from .table import CoefficientTable, format_value

_KINDS = ("auto", "curve", "heatmap", "weights", "terms", "coefficients")


def _text(value: Any, width: int = 50) -> str:
    """A label that Matplotlib will not read as mathematics."""
    text = format_value(value)
    return (text if len(text) <= width else text[: width - 3] + "...").replace(
        "$", r"\$"
    )


class ICDisplay:
    """Plot the criteria, weights, terms or coefficients of a search. Needs Matplotlib.

    Make one with :meth:`from_search`. Candidates that were set aside are left out.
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
        For a curve, one line a criterion.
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
            "auto" is the terms of a subset search, a curve for one parameter, a
            heat map for two, and otherwise the weights.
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
            self._coefficients(self.coefficients, top or 40)
            return self
        labels = candidate_columns(self.results)
        varied = [
            name
            for name, cells in labels.items()
            if len(set(map(format_value, cells))) > 1
        ]
        params = [param] if isinstance(param, str) else list(param or varied)
        if kind == "auto":
            kind = (
                "terms"
                if "terms" in self.results
                else {1: "curve", 2: "heatmap"}.get(len(params), "weights")
            )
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
        best = np.argsort(self.results["rank"], kind="stable")
        best = best[self._is_eligible[best]][: top or 15]
        if kind == "curve":
            default = [self.criterion] + ["aic", "bic", "hqic"] * (
                self.criterion not in ("gcv", "cp", *metric_names(self.results))
                and self.criterion in self.results
            )
            self._curve(params[0], list(dict.fromkeys(criteria or default)))
        elif kind == "heatmap":
            self._heatmap(*params)
        elif kind == "weights":
            self._weights(best, [candidate_label(labels, row) for row in best])
        else:
            self._terms(best)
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

    @property
    def _is_eligible(self) -> Array:
        sound = ~np.isin(self.results["status"], SET_ASIDE)
        return sound if sound.any() else self.results["status"] != "failed"

    @property
    def _is_metric(self) -> bool:
        return "delta_se" in self.results

    @property
    def _distance(self) -> str:
        """What `delta` is, for a label."""
        is_score = is_greater_better(self.results, self.criterion)
        return f"{_text(self.criterion)} {'below' if is_score else 'above'} the best"

    def _axis(self, name: str) -> tuple[list[Any], Array, bool]:
        """A parameter's distinct values, each candidate's place, and if they are numbers."""
        rows = self.results["params"]
        values = [params[name] for params in rows if name in params]
        numeric = all(
            isinstance(v, Real) and not isinstance(v, bool) and np.isfinite(float(v))
            for v in values
        )
        key: Any = (lambda value: value) if numeric else format_value
        levels = (
            sorted(set(values)) if numeric else list(dict.fromkeys(map(key, values)))
        )
        place = {level: position for position, level in enumerate(levels)}
        return (
            levels,
            np.array([place[key(p[name])] if name in p else -1 for p in rows]),
            numeric,
        )

    def _least(
        self, values: Array, places: tuple[Array, ...], shape: tuple[int, ...]
    ) -> Array:
        shown = (
            self._is_eligible
            & np.isfinite(values)
            & np.all(np.array(places) >= 0, axis=0)
        )
        least = np.full(shape, np.nan)
        np.fmin.at(least, tuple(place[shown] for place in places), values[shown])
        return least

    def _curve_values(self, name: str) -> tuple[Array, bool, int]:
        """A curve's values, whether it decides, and -1 if higher is better or else 1."""
        spellings = (name, name.lower(), name.lower().removeprefix("neg_"))
        key = next((key for key in spellings if key in self.results), name)
        decides = key == self.criterion
        if key not in self.results and not decides:
            raise ValueError(f"The search did not compute the criterion {name!r}.")
        values = self.results.get(key, self.results["delta"])
        if not (decides or key in metric_names(self.results)):
            # Such a fit competes on held-out rows, but its AIC and BIC mean nothing.
            is_flagged = self.results["reason"] != ""
            values = np.where(
                (self.results["status"] == "ok") & is_flagged, np.nan, values
            )
        return values, decides, -1 if is_greater_better(self.results, key) else 1

    def _curve(self, name: str, criteria: list[str]) -> None:
        ax, (levels, place, numeric) = self.ax_, self._axis(name)
        x = np.array(levels, dtype=float) if numeric else np.arange(len(levels))
        self.lines_, signs = [], set()
        for criterion in criteria:
            values, decides, sign = self._curve_values(criterion)
            y = sign * self._least(sign * values, (place,), x.shape)
            signs.add(sign)
            style: dict[str, Any] = {
                "lw": 2.2 if decides else 1.2,
                "ls": "-" if numeric else ":",
                "marker": "." * (len(x) < 25),
            }
            (line,) = ax.plot(x, y, label=_text(criterion), zorder=2 + decides, **style)
            self.lines_.append(line)
            if decides and self._is_metric:
                # The error of the candidate that each point shows.
                shown = np.where(values == y[place], self.results["delta_se"], np.nan)
                errors = self._least(shown, (place,), x.shape)
                ax.errorbar(x, y, errors, fmt="none", color=line.get_color(), alpha=0.6)
            if not np.isnan(y).all():
                low = np.nanargmin(sign * y)
                ax.scatter(
                    x[low],
                    y[low],
                    s=70,
                    color=line.get_color(),
                    edgecolor="black",
                    zorder=4,
                )
        if not numeric:
            ax.set_xticks(x, [_text(level, 25) for level in levels])
        elif x[0] > 0 and x[-1] >= 30 * x[0] and np.median(x) < (x[0] + x[-1]) / 4:
            ax.set_xscale("log")
        elif np.all(x == x.round()):
            ax.locator_params(axis="x", integer=True)
        is_one_metric = self._is_metric and criteria == [self.criterion]
        label = _text(self.criterion) if is_one_metric else "criterion"
        if len(signs) == 1:
            label += f" ({'lower' if 1 in signs else 'higher'} is better)"
        ax.set(xlabel=_text(name), ylabel=label)
        ax.legend(self.lines_, map(_text, criteria), ncols=2)

    def _heatmap(self, across: str, up: str) -> None:
        from matplotlib.colors import PowerNorm

        ax, (columns, x, _), (rows, y, _) = self.ax_, self._axis(across), self._axis(up)
        delta = self._least(self.results["delta"], (y, x), (len(rows), len(columns)))
        # A square-root scale keeps the region near the best from being one colour.
        largest = np.nanmax(delta, initial=0)
        top = (largest or 1) if self._is_metric else np.clip(largest, 1, 100)
        norm = PowerNorm(0.5, vmin=0, vmax=top)
        self.im_ = ax.imshow(
            delta, origin="lower", aspect="auto", cmap="viridis_r", norm=norm
        )
        self.figure_.colorbar(
            self.im_,
            ax=ax,
            extend="max",
            label=self._distance,
        )
        if not np.isnan(delta).all():
            row, column = np.unravel_index(np.nanargmin(delta), delta.shape)
            ax.scatter(column, row, marker="*", s=200, color="white", edgecolor="black")
        for axis, levels, name in ((ax.xaxis, columns, across), (ax.yaxis, rows, up)):
            ticks = range(0, len(levels), -(-len(levels) // 8))
            axis.set_ticks(ticks, [_text(levels[tick], 25) for tick in ticks])
            axis.set_label_text(_text(name))

    def _weights(self, rows: Array, labels: list[str]) -> None:
        lengths = self.results["delta" if self._is_metric else "weight"][rows]
        errors = self.results["delta_se"][rows] if self._is_metric else None
        self.bars_ = self.ax_.barh(np.arange(len(rows)), lengths, xerr=errors)
        label = (
            self._distance if self._is_metric else f"weight by {_text(self.criterion)}"
        )
        self.ax_.set_yticks(np.arange(len(rows)), [_text(label) for label in labels])
        self.ax_.set(xlabel=label, ylim=(len(rows) - 0.4, -0.6))

    def _terms(self, rows: Array) -> None:
        ax, subsets = self.ax_, [self.results["terms"][row] for row in rows]
        names = list(dict.fromkeys(term for subset in subsets for term in subset)) or [
            "(none)"
        ]
        weights = np.nan_to_num(self.results["weight"][rows])
        deltas = [f"{delta:.1f}" for delta in self.results["delta"][rows]]
        if self._is_metric:
            pairs = zip(
                self.results["delta"][rows], self.results["delta_se"][rows], strict=True
            )
            deltas = [f"{delta:.2g} ± {error:.2g}" for delta, error in pairs]
        cells = np.where(
            [[name in subset for name in names] for subset in subsets],
            weights[:, None],
            np.nan,
        )
        self.im_ = ax.imshow(
            cells, aspect="auto", cmap="viridis_r", vmin=0, vmax=weights.max() or 1
        )
        if self._is_metric:  # it has no weights, so every cell gets one dark colour
            self.im_.set_clim(-3, 1)
        else:
            self.figure_.colorbar(self.im_, ax=ax, label="weight of the subset")
        ax.set_xticks(
            range(len(names)),
            [_text(name, 25) for name in names],
            rotation=45,
            ha="right",
        )
        ax.set_yticks(range(len(rows)), deltas)
        ax.set_ylabel(self._distance)
        ax.hlines(np.arange(len(rows)) + 0.5, -0.5, len(names) - 0.5, color="white")
        ax.vlines(np.arange(len(names)) + 0.5, -0.5, len(rows) - 0.5, color="white")

    def _coefficients(self, table: CoefficientTable, top: int) -> None:
        estimates, errors, labels = table["estimate"], table["std_error"], table["term"]
        rows = np.flatnonzero((np.array(labels) != "Intercept") & ~np.isnan(estimates))
        sizes = np.abs(estimates) / np.where(errors > 0, errors, 1)
        rows = np.sort(rows[np.argsort(-sizes[rows], kind="stable")[:top]])
        if "output" in table.columns:
            labels = [
                f"{o}: {term}" for o, term in zip(table["output"], labels, strict=True)
            ]
        ax, places = self.ax_, np.arange(len(rows))
        margins = np.nan_to_num(table["upper"] - estimates)[rows]
        ax.axvline(0, color="grey", lw=1)
        self.errorbars_ = ax.errorbar(estimates[rows], places, xerr=margins, fmt="o")
        ax.set_yticks(places, [_text(labels[row]) for row in rows])
        ax.set(xlabel="estimate and confidence interval", ylim=(len(rows) - 0.4, -0.6))
        if "importance" in table.columns:
            right = ax.secondary_yaxis("right")
            right.set_ticks(
                places, [f"{value:.2f}" for value in table["importance"][rows]]
            )
            right.set_ylabel("importance")
