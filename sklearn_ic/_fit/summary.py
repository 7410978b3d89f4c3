"""The one record of what is known of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from .._linalg import Array, Column
from .._linalg.blocks import consecutive_slices


@dataclass(frozen=True)
class FitSummary:
    """What is known of one fit, whether predictor or density. Criteria read it.

    Attributes
    ----------
    log_likelihood : float
        The full log-likelihood, summed over rows, on the target's own scale.
    df : float
        k in the formulas: `mean_df` plus each estimated dispersion.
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
        The further numbers that a criterion asked for through its ``needs``.
    mean_df : float
        d in the formulas: the effective degrees of freedom of the predictions.
    n_outputs, n_dispersions : float
        The columns of a numeric target, and the dispersions that were estimated.
    n_offered, n_chosen : float
        For a model that selects columns or terms, how many it had and kept; else 0.
    holdout_method : str
        Where predictions for unseen rows come from: ``"exact"``, ``"one_step"``,
        ``"out_of_bag"`` or ``"refit"``.
    holdout_deviance : float
        -2 times their log-likelihood, summed over all rows, if a criterion uses it.
    n_refits : float
        How many times the model was refitted without some rows.
    """

    # Inside the package one summary also stands for many fits, with an array in each
    # field. The type of each default is that array's type.
    log_likelihood: Column
    df: Column
    n_obs: Column
    kind: Column = ""
    status: Column = "ok"
    reason: Column = ""
    df_method: Column = "exact"
    weight_type: Column = "frequency"
    statistics: Mapping[str, Column] = field(default_factory=dict)
    mean_df: Column = np.nan
    n_outputs: Column = 1.0
    n_dispersions: Column = 0.0
    n_offered: Column = 0.0
    n_chosen: Column = 0.0
    holdout_method: Column = "refit"
    holdout_deviance: Column = np.nan
    n_refits: Column = 0.0
    #: The distribution of the likelihood, in words.
    family: Column = ""
    #: The criterion that ``scoring="auto"`` uses if all candidates name it.
    default_criterion: Column = "loo"
    #: Whether `df` is only a lower bound, until refits give the held-out gap.
    awaits_df: Column = False
    #: The free values in one row's prediction; 0 for a density.
    n_free: Column = 0.0
    #: Whether some setting of the model could fit every row.
    can_interpolate: Column = False
    is_classifier: Column = False
    #: Whether a classifier has removed nine tenths of the null deviance.
    separates_classes: Column = False
    #: Whether a dispersion is held at its floor.
    at_floor: Column = False
    #: False if `kind` names a transform that has no Jacobian.
    has_jacobian: Column = True
    #: The `Predictions` of each row, for as long as they are needed.
    predictions: Column = None

    @property
    def is_scored(self) -> Column:
        """Whether the fit has a likelihood."""
        return ~np.isnan(self.log_likelihood)

    def statistic(self, name: str) -> Column:
        """Return a statistic, or NaN where the fit does not have it."""
        if name in self.statistics:
            return self.statistics[name]
        return np.full(np.shape(self.df), np.nan)[()]


_DTYPES = {
    item.name: bool
    if isinstance(item.default, bool)
    else object
    if isinstance(item.default, str | None)
    else float
    for item in fields(FitSummary)
    if item.name != "statistics"
}


def unscored(status: str, reason: str) -> FitSummary:
    """Stand in for a fit that has no likelihood."""
    return FitSummary(
        np.nan, np.nan, np.nan, "", status, reason, "", "", holdout_method=""
    )


def stack(parts: Sequence[FitSummary]) -> FitSummary:
    """Join summaries of one fit or many into one whose fields are new arrays."""
    spans = consecutive_slices([np.size(part.df) for part in parts])

    def join(values: list[Column], dtype: type) -> Array:
        column: Array = np.empty(spans[-1].stop, dtype)
        for span, value in zip(spans, values, strict=True):
            column[span] = value
        return column

    names = {name for part in parts for name in part.statistics}
    return FitSummary(
        **{
            name: join([getattr(part, name) for part in parts], dtype)
            for name, dtype in _DTYPES.items()
        },
        statistics={
            name: join([part.statistics.get(name, np.nan) for part in parts], float)
            for name in names
        },
    )


def take(fits: FitSummary, rows: int | Array) -> FitSummary:
    """Select one fit or several from a stacked summary."""
    return FitSummary(
        **{name: getattr(fits, name)[rows] for name in _DTYPES},
        statistics={name: column[rows] for name, column in fits.statistics.items()},
    )
