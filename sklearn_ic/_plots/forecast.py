"""A series, its forecast, and the band between the forecast's limits."""

from typing import Any, NamedTuple

import numpy as np

from .._linalg import Array
from .._series.observed import read_values
from .._series.times import read_index
from .labels import as_label


class ForecastLines(NamedTuple):
    """Arrays of shape (rows, series), and where their rows stand on the axis of time."""

    past_times: Any
    past: Array
    future_times: Any
    future: Array
    limits: list[Array]
    names: list[Any]

    @classmethod
    def of(cls, y: Any, forecast: Any, limits: Any) -> ForecastLines:
        past, steps = read_values(y, allows_gaps=True), len(forecast)
        future, *limits = (
            np.reshape(np.asarray(a), (steps, -1)) for a in (forecast, *limits)
        )
        if past.shape[1] != future.shape[1]:
            raise ValueError(
                f"y has {past.shape[1]} series, and the fit had {future.shape[1]}."
            )
        before, after = _times(y), _times(forecast)
        if before is None or after is None or before.dtype.kind != after.dtype.kind:
            before, after = np.split(np.arange(len(past) + steps), [len(past)])
        names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
        return cls(before, past, after, future, limits, names)


def _times(values: Any) -> Any:
    """The index, if Matplotlib can place its labels."""
    index = read_index(values, "y")
    if index is not None and index.inferred_type == "period":
        return index.to_timestamp()
    return index if index is not None and index.dtype.kind in "iufM" else None


def draw_forecast(ax: Any, lines: ForecastLines, level: float | None) -> list[Any]:
    """Returns the observed and the forecast line of each series."""
    drawn, n_series = [], lines.past.shape[1]
    marker = "." * (len(lines.future) < 3)
    for j in range(n_series):
        colour = f"C{j}"
        drawn += ax.plot(
            lines.past_times,
            lines.past[:, j],
            color=colour if n_series > 1 else "0.25",
            lw=1,
        )
        drawn += ax.plot(
            lines.future_times, lines.future[:, j], color=colour, marker=marker
        )
        if lines.limits:
            lower, upper = (limit[:, j] for limit in lines.limits)
            ax.fill_between(lines.future_times, lower, upper, color=colour, alpha=0.25)
    if n_series == 1:
        band = f", with its {100 * level:g}% interval" if level else ""
        ax.legend(drawn, ["observed", f"forecast{band}"])
        ax.set_ylabel(as_label("y" if lines.names[0] is None else lines.names[0]))
    else:
        names = lines.names if len(lines.names) == n_series else range(n_series)
        ax.legend(drawn[1::2], map(as_label, names))
    return drawn
