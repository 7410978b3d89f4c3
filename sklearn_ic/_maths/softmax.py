"""Class probabilities from scores, and the curvature of a multinomial fit."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from . import Array, Matrix
from .design import Design
from .hat import inverse_root, linear_hat, pseudo_inverse, with_constant
from .target import Target

#: Above this many coefficients, the classes' curvatures are taken one at a time.
EXACT_COEFFICIENTS = 1000


def probabilities(scores: Array) -> Array:
    """One column a class, from one score a row (two classes) or one a class."""
    if scores.ndim == 1 or scores.shape[1] == 1:
        odds = np.exp(scores.ravel().clip(-700, 700))
        return (np.array([np.ones(len(odds)), odds]) / (1 + odds)).T
    return softmax(scores, axis=1)


def normalised(shares: Array, target: Target) -> Array:
    """Rescale each output's columns to sum to one."""
    parts = [shares[:, block] + 1e-300 for block in target.blocks]
    return np.hstack([part / part.sum(axis=1, keepdims=True) for part in parts])


class Link(NamedTuple):
    """Probabilities from scores, as ``softmax(slope * scores)``."""

    slope: float
    #: Whether each column of scores is a yes-or-no label of its own.
    is_multilabel: bool = False

    def __call__(self, scores: Array) -> Array:
        if self.is_multilabel:
            return np.hstack(
                [probabilities(self.slope * column) for column in scores.T]
            )
        return probabilities(self.slope * scores)


def fit_link(scores: Array, target: Target) -> Link:
    """Calibrate scores by one slope, which is at least 0.

    There is no intercept, so the link keeps the classifier's own decisions. The
    labels are softened as Platt's are, so that separated scores give a finite slope.
    """
    softened = normalised(target.y + 1 / (1 + target.n_obs / 2), target)
    full: Array = scores.reshape(len(scores), -1)
    if full.shape != softened.shape:
        full = np.stack([0 * full, full], axis=2).reshape(softened.shape)
    size = float(np.abs(full).mean()) or 1.0

    def link(log_slope: float) -> Link:
        return Link(float(np.exp(log_slope) / size), target.n_outputs > 1)

    def gradient(log_slope: float) -> float:
        gap = link(log_slope)(scores) - softened
        return float(target.weights @ np.einsum("ij,ij->i", gap, full))

    if gradient(-15) >= 0:
        return link(-15)
    return link(15 if gradient(15) <= 0 else brentq(gradient, -15, 15, xtol=1e-10))


def own_direction(p: Array, target: Target) -> Array:
    """How each row's log odds of its own class respond to each class's score."""
    rivals = (p + 1e-300) * (1 - target.y)
    return target.y - rivals / rivals.sum(axis=1, keepdims=True)


def doubting_deviance(margin: Array, variance: Array, target: Target) -> float:
    """The deviance of own-class log odds, averaged over half their variance.

    MacKay's (1992) probit approximation gives the mean over a normal in one step.
    """
    width = np.sqrt(1 + np.pi / 16 * variance)
    scaled = margin / width
    loss = np.maximum(-scaled, 0) + np.log1p(np.exp(-np.abs(scaled)))
    return 2 * float(target.weights @ (width * loss))


def own_margin(log_shares: Array, target: Target) -> Array:
    """The log odds of each row's own class, from unnormalised log probabilities."""
    rivals = logsumexp(log_shares, b=1 - target.y, axis=1)
    return np.einsum("ij,ij->i", log_shares, target.y) - rivals


class SoftmaxHat(NamedTuple):
    """The degrees of freedom of a multinomial fit, and its response to each row."""

    df: float
    #: Maps each row's pull ``w (y - p)`` to the shift that it causes in its own
    #: scores: as one of the fitted rows, or, given its weight, when it is added.
    shift: Callable[[Array, Array | None], Array]
    exact: bool


def softmax_hat(
    X: Matrix,
    p: Array,
    weights: Array,
    active: Array,
    ridge: float,
    intercept: bool,
    seed: int,
) -> SoftmaxHat:
    """Describe a multinomial fit whose free coefficients are `active`, K by p."""
    if active.sum() > EXACT_COEFFICIENTS:
        return _class_by_class(X, p, weights, active, ridge, intercept, seed)
    used = active.any(axis=0)
    A = X[:, used].toarray() if sparse.issparse(X) else X[:, used]
    A, active = Design(A, weights, intercept).centred(), active[:, used]
    penalty = np.full(active.shape, ridge)
    if intercept:
        A = with_constant(A)
        active, penalty = with_constant(active) > 0, with_constant(penalty, 0)
    owner, column = np.nonzero(active)
    n_classes, penalty = p.shape[1], penalty[active]
    ends = np.cumsum(active.sum(axis=1)).tolist()
    spans = list(map(slice, [0, *ends], ends))
    stacked = Design(np.broadcast_to(0.0, (len(A), len(owner))), weights, False)

    information = np.zeros((len(owner), len(owner)))
    for rows in stacked.row_slices():
        block = A[rows][:, column] * stacked.root[rows, None]
        pulled = block * p[rows][:, owner]
        information -= pulled.T @ pulled
        for own in spans:
            information[own, own] += pulled[:, own].T @ block[:, own]
    inverse, rank = _softmax_inverse(
        information + np.diag(penalty), intercept * (column == A.shape[1] - 1)
    )
    df = rank - penalty @ inverse.diagonal()

    def shift(pull: Array, own_weight: Array | None) -> Array:
        result = np.empty_like(pull)
        for number, rows in enumerate(stacked.row_slices()):
            influence, push = influence_of(number), pull[rows, :, None]
            if own_weight is not None:
                q = p[rows, :, None]
                variance = q * np.eye(n_classes) - q * q.transpose(0, 2, 1)
                leverage = own_weight[rows, None, None] * variance @ influence
                push = np.linalg.solve((1 + 1e-9) * np.eye(n_classes) - leverage, push)
            result[rows] = (influence @ push)[..., 0]
        return result

    @cache
    def influence_of(number: int) -> Array:
        """The K by K covariance of the scores of each row in one block."""
        block = A[list(stacked.row_slices())[number]][:, column]
        influence = np.zeros((len(block), n_classes, n_classes))
        for k, own in enumerate(spans):
            later = slice(own.start, None)
            products = block[:, own] @ inverse[own, later] * block[:, later]
            sums = products @ (owner[later, None] == np.arange(k, n_classes)).astype(
                float
            )
            influence[:, k, k:] = influence[:, k:, k] = sums
        return influence

    return SoftmaxHat(float(df), shift, exact=True)


def _softmax_inverse(curvature: Array, is_intercept: Array) -> tuple[Array, int]:
    """A generalised inverse and the rank. Shifting all classes alike does nothing."""
    # Under a ridge, only the intercepts can shift so; pinning them gives full rank.
    pin = (
        np.outer(is_intercept, is_intercept)
        * curvature.diagonal()[is_intercept > 0].sum()
    )
    root = inverse_root(curvature + pin) if len(curvature) else curvature
    if root is not None:
        return root @ root.T, len(root) - int(is_intercept.any())
    return pseudo_inverse(curvature, 1e-11)


def _class_by_class(
    X: Matrix,
    p: Array,
    weights: Array,
    active: Array,
    ridge: float,
    intercept: bool,
    seed: int,
) -> SoftmaxHat:
    # K classes have K - 1 free directions; this scaling is exact for two classes.
    free = 1 - 1 / p.shape[1]
    variance = p * (1 - p) / free
    hats = [
        linear_hat(
            Design(X if row.all() else X[:, row], weights * v, intercept), ridge, seed
        )
        for row, v in zip(active, variance.T, strict=True)
    ]

    def shift(pull: Array, own_weight: Array | None) -> Array:
        influence = np.column_stack([hat.influence() for hat in hats])
        if own_weight is not None:
            influence /= np.maximum(
                1 - own_weight[:, None] * variance * influence, 1e-9
            )
        return influence * pull

    return SoftmaxHat(free * sum(hat.df for hat in hats), shift, exact=False)
