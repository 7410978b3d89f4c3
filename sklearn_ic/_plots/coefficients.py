"""Estimates with their confidence intervals."""

from typing import Any

import numpy as np

from ..table import CoefficientTable
from .labels import as_label


def draw_coefficients(ax: Any, table: CoefficientTable, top: int) -> Any:
    """Returns the error bars."""
    estimates, errors, labels = table["estimate"], table["std_error"], table["term"]
    rows = np.flatnonzero((np.array(labels) != "Intercept") & ~np.isnan(estimates))
    sizes = np.abs(estimates) / np.where(errors > 0, errors, 1)
    rows = np.sort(rows[np.argsort(-sizes[rows], kind="stable")[:top]])
    if "output" in table.columns:
        labels = [
            f"{o}: {term}" for o, term in zip(table["output"], labels, strict=True)
        ]
    places = np.arange(len(rows))
    margins = np.nan_to_num(table["upper"] - estimates)[rows]
    ax.axvline(0, color="grey", lw=1)
    errorbars = ax.errorbar(estimates[rows], places, xerr=margins, fmt="o")
    ax.set_yticks(places, [as_label(labels[row]) for row in rows])
    ax.set(xlabel="estimate and confidence interval", ylim=(len(rows) - 0.4, -0.6))
    if "importance" in table.columns:
        right = ax.secondary_yaxis("right")
        right.set_ticks(places, [f"{value:.2f}" for value in table["importance"][rows]])
        right.set_ylabel("importance")
    return errorbars
