"""The record that criteria see."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from . import Array, Column

_NUMBERS = ("log_likelihood", "df", "n_obs")
_TEXTS = ("kind", "status", "reason", "df_method", "weight_type")


@dataclass(frozen=True)
class FitSummary:
    """What a criterion knows of one fit.

    Attributes
    ----------
    log_likelihood : float
        The full log-likelihood, summed over rows, on the target's own scale.
    df : float
        k in the formulas: the mean's effective degrees of freedom plus each
        estimated dispersion.
    n_obs : float
        n in the formulas.
    kind : str
        What the likelihood is of. Only fits of one kind can be compared.
    status, reason : str
        ``"ok"`` or a word for what is wrong, and a sentence about it.
    df_method : str
        ``"exact"``, ``"estimated"`` or ``"given"``.
    weight_type : str
        How the sample weights were read.
    statistics : mapping
        Further numbers, which a criterion asks for through its ``needs``.
    """

    # Inside the package one summary also stands for many fits, field by field.
    log_likelihood: Column
    df: Column
    n_obs: Column
    kind: Column = ""
    status: Column = "ok"
    reason: Column = ""
    df_method: Column = "exact"
    weight_type: Column = "frequency"
    statistics: Mapping[str, Column] = field(default_factory=dict)

    def statistic(self, name: str) -> Column:
        """Return a statistic, or NaN where the fit does not have it."""
        if name in self.statistics:
            return self.statistics[name]
        return np.full(np.shape(self.df), np.nan)[()]


def unscored(status: str, reason: str) -> FitSummary:
    """Stand in for a fit that has no likelihood."""
    return FitSummary(np.nan, np.nan, np.nan, "", status, reason, "", "")


def stack(parts: Sequence[FitSummary]) -> FitSummary:
    """Join summaries of one fit or many into one whose fields are all arrays."""
    ends = np.cumsum([np.size(part.df) for part in parts]).tolist()
    spans = list(map(slice, [0, *ends], ends))

    def join(values: list[Column], dtype: type) -> Array:
        column: Array = np.empty(ends[-1], dtype)
        for span, value in zip(spans, values, strict=True):
            column[span] = value
        return column

    names = {name for part in parts for name in part.statistics}
    return FitSummary(
        **{name: join([getattr(p, name) for p in parts], float) for name in _NUMBERS},
        **{name: join([getattr(p, name) for p in parts], object) for name in _TEXTS},
        statistics={
            name: join([p.statistics.get(name, np.nan) for p in parts], float)
            for name in names
        },
    )


def take(fits: FitSummary, rows: int | Array) -> FitSummary:
    """Select one fit or several from a stacked summary."""
    return FitSummary(
        **{name: getattr(fits, name)[rows] for name in _NUMBERS + _TEXTS},
        statistics={name: column[rows] for name, column in fits.statistics.items()},
    )
