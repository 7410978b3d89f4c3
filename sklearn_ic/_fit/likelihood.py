"""The likelihood of one fit's predictions, on its training rows and on others."""

from dataclasses import dataclass

import numpy as np

from .._likelihood.calibration import linked
from .._likelihood.target import Target
from .._linalg import Array, Column
from ..families import Categorical, Family
from .description import TargetTransform

#: In a held-out gap, a class that was given no chance counts as having had this one.
_MIN_PROBABILITY_IN_GAP = 1e-3


@dataclass(frozen=True)
class LogDensity(Family):
    """The family of a density of X, whose prediction is a row's log-likelihood."""

    def kind(self, target: Target) -> str:
        return "the density of X"

    def label(self, target: Target) -> str:
        return "the model's own density of X"

    def admits(self, mu: Array) -> bool:
        return not np.isnan(mu).any()

    def log_likelihoods(self, target: Target, mu: Array, dispersion: Column) -> Array:
        return mu


@dataclass(frozen=True, eq=False)
class Predictions:
    """One fit's prediction of each row, with all that is needed to judge others."""

    family: Family
    #: The target, `fitted` and `holdout` are on the scale that the model predicts.
    target: Target
    fitted: Array | None
    transform: TargetTransform | None
    #: Whether a refit gives class scores in place of probabilities.
    refits_give_scores: bool
    #: From a closed form, if there is one and the predictions were asked for.
    holdout: Array | None = None
    holdout_rows: Array | None = None
    #: The class of the estimator, inside any wrappers.
    model_class: str = ""

    def log_jacobian(self) -> float:
        return self.target.total(self.transform.log_slopes) if self.transform else 0.0

    def on_scale_of_y(self, prediction: Array) -> Array:
        return self.transform.inverse(prediction) if self.transform else prediction

    def from_refits(self, rows: Array, output: Array, family: Family) -> Array:
        """Bring refits' output for some rows to the scale and form of `fitted`."""
        if self.transform:
            return self.transform.forward(output)
        if not self.refits_give_scores:
            return output
        target = self.target.take(rows)
        return linked(
            output,
            family.weighted(target) if isinstance(family, Categorical) else target,
        )

    def deviances(self, rows: Array, holdout: Array, family: Family) -> Array:
        """-2 times the log-likelihood of y in each of some held-out rows.

        A mean that must be positive and is not counts as one row's share of y's mean.
        """
        if family.positive:
            holdout = np.where(
                holdout <= 0, self.target.mean / self.target.n_obs, holdout
            )
        if not family.admits(holdout):
            return np.full(len(rows), np.inf)
        deviances = family.holdout_deviances(self.target.take(rows), holdout)
        if self.transform:
            deviances -= 2 * self.transform.log_slopes[rows]
        return deviances

    def df_from_gap(
        self, rows: Array, holdout: Array, train_share: float
    ) -> tuple[float, float]:
        """The df that explain the held-out gap, and the same at one standard error less.

        Let g be the mean over `rows` of the held-out minus the training deviance, and
        s the share of the n rows that the held-out predictions were fitted on. A model
        with d parameters has ``g = (d / n) (1 + 1 / s)``. With q fitted dispersions it
        has ``g = -q (1 + 1 / s) ln(1 - d / (q n))``, which at s = 1 is the relation
        behind generalised cross-validation. Both are solved for d.
        """
        assert self.fitted is not None
        family, target, fitted = self.family, self.target, self.fitted[rows]
        if isinstance(family, Categorical):
            family = Categorical()
            fitted, holdout = (
                np.maximum(p, _MIN_PROBABILITY_IN_GAP) for p in (fitted, holdout)
            )
        gaps = self.deviances(rows, holdout, family) - self.deviances(
            rows, fitted, family
        )
        gap, error = mean_and_error(gaps, target.counts[rows])
        per_row = np.maximum([gap, gap - error], 0) / (1 + 1 / train_share)
        if family.n_dispersions(target):
            per_row = -target.n_outputs * np.expm1(-per_row / target.n_outputs)
        if not isinstance(family, LogDensity):
            per_row = np.minimum(per_row, target.n_free)
        df, lower_df = target.n_obs * per_row
        return float(df), float(lower_df)


def mean_and_error(values: Array, counts: Array) -> tuple[float, float]:
    """The mean over observations, and its standard error with rows as the units."""
    share = counts / counts.sum()
    if not np.isfinite(values).all():
        return np.inf, 0.0
    mean = float(share @ values)
    variance = np.sum((share * (values - mean)) ** 2) * len(values)
    return mean, float(np.sqrt(variance / max(len(values) - 1, 1)))
