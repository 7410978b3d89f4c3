"""A metric on one split, and its estimate from several."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._fit.resampling import MAX_CLUSTERS
from .._likelihood.target import Target
from .._linalg import Array


@dataclass(frozen=True, eq=False)
class Score:
    """A metric on the test rows of one split. Greater is better."""

    value: float
    #: Each cluster's share of the rows, and its part in the sampling error of `value`.
    #: None if the metric has no formula for that: then the split is the cluster.
    shares: Array | None = None
    terms: Array | None = None
    #: The metric on the split's training rows, if that was asked for.
    train: float = np.nan
    #: Whether no predictions could be scored on these rows, as with AUC on one class.
    is_undefined: bool = False
    #: What the scorer raised.
    error: Exception | None = None


@dataclass(frozen=True, eq=False)
class Estimate:
    """One candidate's metric on held-out rows."""

    mean: float
    #: Each cluster's part in the sampling error. The norm is the standard error, and
    #: that of the difference of two candidates' terms is their difference's.
    terms: Array
    standard_error: float
    n_clusters: int
    #: The scores on the first splits, in the order of the refits.
    on_splits: Array
    train_on_splits: Array
    #: Of equal means, that from more refits wins, and then the lower Brier score.
    n_refits: int = 0
    brier: float = 0.0
    #: How many splits are left out of `mean` as undefined.
    n_undefined: int = 0
    #: The first error that the scorer raised.
    error: Exception | None = None

    @classmethod
    def of_splits(cls, scores: Sequence[Score], overlap: float = 1.0) -> Estimate:
        """The mean over splits, which predict each row `overlap` times."""
        defined = [score for score in scores if not score.is_undefined]
        mean = float(np.mean([score.value for score in defined])) if defined else np.nan
        terms, n_clusters = _terms(defined, mean, overlap)
        return cls(
            mean,
            terms,
            float(np.linalg.norm(terms)),
            n_clusters,
            np.array([score.value for score in scores]),
            np.array([score.train for score in scores]),
            n_undefined=len(scores) - len(defined),
            error=next((score.error for score in scores if score.error), None),
        )


def _terms(scores: list[Score], mean: float, overlap: float) -> tuple[Array, int]:
    """Add each split's terms to its clusters' shares of its distance from the mean.

    Rows that several splits predict stay in one cluster, so they count once.
    """
    terms, shares = np.zeros((2, MAX_CLUSTERS))
    if not np.isfinite(mean):
        return terms + np.nan, 0
    for number, score in enumerate(scores):
        if score.terms is None or score.shares is None:
            terms[number % MAX_CLUSTERS] += (score.value - mean) * np.sqrt(overlap)
            shares[number % MAX_CLUSTERS] += 1
        else:
            terms += score.terms + (score.value - mean) * score.shares
            shares += score.shares
    size = int(np.count_nonzero(shares))
    correction = np.sqrt(size / (size - 1)) if size > 1 else np.nan
    return terms / len(scores) * correction, size


def brier_score(p: Array, target: Target) -> float:
    """The mean of ``sum_k (p_k - y_k)^2``, to 12 places so that round-off breaks no tie."""
    total = np.sum(target.weights @ (p - target.y) ** 2)
    return round(float(total / target.weights.sum()), 12)
