"""Each row's part in the sampling error of the common metrics, by the delta method.

A formula returns the metric and one term a row. The terms sum to zero, and the sum of
their squares estimates the metric's variance. In the formulas y has shape (m, outputs)
or holds class indicators, (m, K), and the weights w have shape (m,).
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._likelihood.target import Target
from .._linalg import Array
from .responses import Responses

Linearised = tuple[float, Array]


class Sample(NamedTuple):
    """Some rows, and a model's answers for them."""

    y: Array
    w: Array
    responses: Responses
    positions: Array

    @property
    def errors(self) -> Array:
        means = np.asarray(self.responses.predict(self.positions), dtype=float)
        return self.y - means.reshape(self.y.shape)

    @property
    def chosen(self) -> Array:
        """Indicators of the predicted classes."""
        labels = np.asarray(self.responses.predict(self.positions))
        return 1.0 * (labels.reshape(-1, 1) == self.responses.classes_)

    @property
    def probabilities(self) -> Array:
        return np.asarray(self.responses.predict_proba(self.positions), dtype=float)

    def class_scores(self, reads_scores: bool) -> Array:
        """What ranks the rows within each class; for two classes, the second only."""
        if reads_scores and hasattr(self.responses, "decision_function"):
            return self.responses.decision_function(self.positions).reshape(
                len(self.y), -1
            )
        return self.probabilities[:, int(self.y.shape[1] == 2) :]


Formula = Callable[[Sample], Linearised]


def _ratios(a: Array, b: Array, w: Array, shares: Array | None = None) -> Linearised:
    """``sum_k c_k R_k`` with ``R_k = sum w a_k / sum w b_k``; c is `shares`, or equal.

    A row's term is ``sum_k c_k w (a_k - R_k b_k) / sum w b_k``. As in scikit-learn,
    0 / 0 is 0.
    """
    totals = w @ b
    totals = np.where(totals > 0, totals, np.inf)
    ratios = w @ a / totals
    shares = np.ones(len(ratios)) if shares is None else shares
    terms = w * ((a - ratios * b) @ (shares / totals)) / shares.sum()
    return float(np.sum(shares * ratios) / shares.sum()), terms


def _mean(loss: Callable[[Sample], Array], s: Sample) -> Linearised:
    losses = loss(s).reshape(len(s.w), -1).mean(axis=1)
    mean = float(np.average(losses, weights=s.w))
    return mean, s.w * (losses - mean) / s.w.sum()


def _root_mean_square(s: Sample) -> Linearised:
    mean, terms = _mean(lambda s: s.errors**2, s)
    return np.sqrt(mean), terms / (2 * np.sqrt(mean) or 1)


def _r_squared(s: Sample) -> Linearised:
    centred = s.y - np.average(s.y, axis=0, weights=s.w)
    unexplained, terms = _ratios(s.errors**2, centred**2, s.w)
    return 1 - unexplained, -terms


def _of_labels(beta: float, average: int | str, s: Sample) -> Linearised:
    """``F = TP / (u P + (1 - u) C)``, for a class with P rows that is chosen C times.

    ``u = beta^2 / (1 + beta^2)``, so beta = 0 is the precision and infinity the recall.
    """
    chosen, u = s.chosen, 1 - 1 / (1 + beta**2)
    shares = None
    if average == "weighted":
        shares = np.average(s.y, axis=0, weights=s.w)
    elif average != "macro":
        shares = 1.0 * (np.arange(s.y.shape[1]) == average)
    return _ratios(s.y * chosen, u * s.y + (1 - u) * chosen, s.w, shares)


def _of_ranks(
    formula: Callable[[Array, Array, Array], Linearised], reads_scores: bool, s: Sample
) -> Linearised:
    """The mean over classes of a formula of each row's score's rank, from 0 up."""
    scores, value, terms = s.class_scores(reads_scores), 0.0, np.zeros(len(s.w))
    if (
        not np.isfinite(scores).all()
        or scores.shape[1] + (s.y.shape[1] == 2) != s.y.shape[1]
    ):
        return np.nan, terms
    for column, y in zip(scores.T[::-1], s.y.T[::-1], strict=False):
        part = formula(
            np.unique(column, return_inverse=True)[1], s.w * y, s.w * (1 - y)
        )
        value, terms = value + part[0], terms + part[1]
    return value / scores.shape[1], terms / scores.shape[1]


def _auc(rank: Array, positive: Array, negative: Array) -> Linearised:
    """From each row's placement: the share of the other class that it is ordered with."""
    n_positive, n_negative = positive.sum(), negative.sum()
    positives_below, negatives_below = (
        (np.cumsum(mass) - mass / 2)[rank]
        for mass in (np.bincount(rank, positive), np.bincount(rank, negative))
    )
    auc = float(positive @ negatives_below / (n_positive * n_negative))
    terms = positive / n_positive * (negatives_below / n_negative - auc)
    return auc, terms + negative / n_negative * (1 - positives_below / n_positive - auc)


def _average_precision(rank: Array, positive: Array, negative: Array) -> Linearised:
    """The mean over positive rows of the precision at their score.

    A row enters as one of those, and through the precision at each lower score.
    """
    both, share = positive + negative, np.bincount(rank, positive) / positive.sum()
    hits, called = (
        np.cumsum(np.bincount(rank, w)[::-1])[::-1] for w in (positive, both)
    )
    called = np.maximum(called, 1e-300)
    precision = hits / called
    value = float(positive @ precision[rank] / positive.sum())
    terms = positive * (precision[rank] - value) / positive.sum()
    terms += positive * np.cumsum(share / called)[rank]
    return value, terms - both * np.cumsum(share * precision / called)[rank]


def _log_losses(s: Sample) -> Array:
    """As in scikit-learn, probabilities are clipped at the precision of their type."""
    eps = float(np.finfo(np.asarray(s.responses.respond("predict_proba")).dtype).eps)
    return -np.log(np.sum(s.y * s.probabilities, axis=1).clip(eps, 1 - eps))


def formulas(target: Target, reads_scores: bool) -> Iterator[Formula]:
    """The metrics that could be meant, up to their sign.

    `reads_scores` says whether the scorer prefers ``decision_function`` to probabilities.
    """
    eps = np.finfo(float).eps
    if not target.classes:
        yield partial(_mean, lambda s: s.errors**2)
        yield partial(_mean, lambda s: np.abs(s.errors))
        yield partial(_mean, lambda s: np.abs(s.errors) / np.maximum(np.abs(s.y), eps))
        yield from (_root_mean_square, _r_squared)
        return
    n_classes = target.y.shape[1]
    yield partial(_mean, lambda s: np.sum(s.y * s.chosen, axis=1))
    yield partial(_mean, _log_losses)
    # scikit-learn halves the Brier score of two classes.
    half = 0.5 if n_classes == 2 else 1.0
    yield partial(_mean, lambda s: half * np.sum((s.y - s.probabilities) ** 2, axis=1))
    for formula in (_auc, _average_precision):
        yield partial(_of_ranks, formula, reads_scores)
    averages: list[int | str] = ["macro", "weighted"]
    for average in [*averages, *range(2 * (n_classes == 2))]:
        for beta in (1, 0, np.inf, 2, 0.5):
            yield partial(_of_labels, beta, average)
