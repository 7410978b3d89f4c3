"""The criteria, weights and terms of a search's candidates."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
lazy from matplotlib.colors import PowerNorm

from .._fit.status import SET_ASIDE
from .._linalg import Array
from .._selection.report import is_greater_better, metric_names
from ..table import format_value
from .labels import as_label


@dataclass
class CandidatePlots:
    """Each plot returns what it drew."""

    results: Mapping[str, Any]
    criterion: str
    ax: Any

    def best_rows(self, count: int) -> Array:
        rows = np.argsort(self.results["rank"], kind="stable")
        return rows[self._is_eligible[rows]][:count]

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
        return f"{as_label(self.criterion)} {'below' if is_score else 'above'} the best"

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

    def curve(self, name: str, criteria: list[str]) -> list[Any]:
        ax, (levels, place, numeric) = self.ax, self._axis(name)
        x = np.array(levels, dtype=float) if numeric else np.arange(len(levels))
        lines, signs = [], set()
        for criterion in criteria:
            values, decides, sign = self._curve_values(criterion)
            y = sign * self._least(sign * values, (place,), x.shape)
            signs.add(sign)
            style: dict[str, Any] = {
                "lw": 2.2 if decides else 1.2,
                "ls": "-" if numeric else ":",
                "marker": "." * (len(x) < 25),
            }
            (line,) = ax.plot(
                x, y, label=as_label(criterion), zorder=2 + decides, **style
            )
            lines.append(line)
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
            ax.set_xticks(x, [as_label(level, 25) for level in levels])
        elif x[0] > 0 and x[-1] >= 30 * x[0] and np.median(x) < (x[0] + x[-1]) / 4:
            ax.set_xscale("log")
        elif np.all(x == x.round()):
            ax.locator_params(axis="x", integer=True)
        is_one_metric = self._is_metric and criteria == [self.criterion]
        label = as_label(self.criterion) if is_one_metric else "criterion"
        if len(signs) == 1:
            label += f" ({'lower' if 1 in signs else 'higher'} is better)"
        ax.set(xlabel=as_label(name), ylabel=label)
        ax.legend(lines, map(as_label, criteria), ncols=2)
        return lines

    def heatmap(self, across: str, up: str) -> Any:

        ax, (columns, x, _), (rows, y, _) = self.ax, self._axis(across), self._axis(up)
        delta = self._least(self.results["delta"], (y, x), (len(rows), len(columns)))
        # A square-root scale keeps the region near the best from being one colour.
        largest = np.nanmax(delta, initial=0)
        top = (largest or 1) if self._is_metric else np.clip(largest, 1, 100)
        norm = PowerNorm(0.5, vmin=0, vmax=top)
        image = ax.imshow(
            delta, origin="lower", aspect="auto", cmap="viridis_r", norm=norm
        )
        self.ax.figure.colorbar(
            image,
            ax=ax,
            extend="max",
            label=self._distance,
        )
        if not np.isnan(delta).all():
            row, column = np.unravel_index(np.nanargmin(delta), delta.shape)
            ax.scatter(column, row, marker="*", s=200, color="white", edgecolor="black")
        for axis, levels, name in ((ax.xaxis, columns, across), (ax.yaxis, rows, up)):
            ticks = range(0, len(levels), -(-len(levels) // 8))
            axis.set_ticks(ticks, [as_label(levels[tick], 25) for tick in ticks])
            axis.set_label_text(as_label(name))
        return image

    def weights(self, rows: Array, labels: list[str]) -> Any:
        lengths = self.results["delta" if self._is_metric else "weight"][rows]
        errors = self.results["delta_se"][rows] if self._is_metric else None
        bars = self.ax.barh(np.arange(len(rows)), lengths, xerr=errors)
        label = (
            self._distance
            if self._is_metric
            else f"weight by {as_label(self.criterion)}"
        )
        self.ax.set_yticks(np.arange(len(rows)), [as_label(label) for label in labels])
        self.ax.set(xlabel=label, ylim=(len(rows) - 0.4, -0.6))
        return bars

    def terms(self, rows: Array) -> Any:
        ax, subsets = self.ax, [self.results["terms"][row] for row in rows]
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
        image = ax.imshow(
            cells, aspect="auto", cmap="viridis_r", vmin=0, vmax=weights.max() or 1
        )
        if self._is_metric:  # it has no weights, so every cell gets one dark colour
            image.set_clim(-3, 1)
        else:
            self.ax.figure.colorbar(image, ax=ax, label="weight of the subset")
        ax.set_xticks(
            range(len(names)),
            [as_label(name, 25) for name in names],
            rotation=45,
            ha="right",
        )
        ax.set_yticks(range(len(rows)), deltas)
        ax.set_ylabel(self._distance)
        ax.hlines(np.arange(len(rows)) + 0.5, -0.5, len(names) - 0.5, color="white")
        ax.vlines(np.arange(len(names)) + 0.5, -0.5, len(rows) - 0.5, color="white")
        return image
