"""One shape of prediction for every kind of predictor."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._maths import Array
from .._maths.softmax import fit_link, normalised
from .._maths.target import Target
from ._data import indicators


def has_probabilities(classifier: Any) -> bool:
    return hasattr(classifier, "predict_proba")


def predictions(estimator: Any, X: Any, target: Target) -> Array:
    """Means or class probabilities, in the shape of ``target.y``."""
    if not target.classes:
        return shaped(estimator.predict(X), target)
    if has_probabilities(estimator):
        return shaped(estimator.predict_proba(X), target)
    scores = class_scores(estimator, X, target)
    return fit_link(scores, target)(scores)


def shaped(output: Any, target: Target) -> Array:
    """Bring what ``predict`` or ``predict_proba`` returned to the target's shape."""
    if not target.classes:
        return np.asarray(output, dtype=float).reshape(target.y.shape)
    p = np.asarray(
        np.hstack(output) if isinstance(output, list) else output, dtype=float
    )
    if p.shape != target.y.shape:  # several yes-or-no labels, with one column each
        p = np.stack([1 - p, p], axis=2).reshape(target.y.shape)
    return normalised(p, target)


def class_scores(classifier: Any, X: Any, target: Target) -> Array:
    if hasattr(classifier, "decision_function"):
        return np.asarray(classifier.decision_function(X), dtype=float)
    chosen = np.asarray(classifier.predict(X)).reshape(len(target.y), -1)
    votes = indicators(chosen, target.classes)
    return votes if target.n_outputs == 1 else votes[:, 1::2] - votes[:, ::2]
