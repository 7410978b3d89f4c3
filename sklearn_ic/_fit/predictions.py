"""One shape of prediction for every kind of predictor: that of ``target.y``."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._likelihood.calibration import linked, normalised, score_columns
from .._likelihood.target import Target
from .._linalg import Array
from .data import indicators
from .fitting import guarded


def has_probabilities(classifier: Any) -> bool:
    return hasattr(classifier, "predict_proba")


def output(model: Any, X: Any, target: Target) -> Array:
    """Means or class probabilities; class scores if the model has no probabilities."""
    X = guarded(model, X)
    return output_from(lambda method: getattr(model, method)(X), model, target)


def output_from(respond: Callable[[str], Any], model: Any, target: Target) -> Array:
    """`output`, given a function from the name of a method to its result."""
    if not target.classes:
        return shaped(respond("predict"), target, model)
    if has_probabilities(model):
        return shaped(respond("predict_proba"), target, model)
    if hasattr(model, "decision_function"):
        return _class_scores(
            np.asarray(respond("decision_function"), float), target, model
        )
    labels = np.asarray(respond("predict"))
    return indicators(labels.reshape(len(labels), -1), target.classes)


def _class_scores(scores: Array, target: Target, model: Any) -> Array:
    """One column a class. A class that the model never saw gets each row's lowest score."""
    if (
        target.n_outputs > 1
        or len(getattr(model, "classes_", target.y.T)) == target.y.shape[1]
    ):
        return score_columns(scores, target)
    scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
    is_seen = indicators(np.asarray(model.classes_)[:, None], target.classes)
    lowest = scores.min(axis=1, keepdims=True)
    return (scores - lowest) @ is_seen + lowest - 1e-9 * (1 - is_seen.sum(axis=0))


def training_predictions(model: Any, X: Any, target: Target) -> Array:
    """Means or class probabilities, on the rows of `target`."""
    values = output(model, X, target)
    if target.classes and not has_probabilities(model):
        return linked(values, target)
    return values


def shaped(values: Any, target: Target, model: Any) -> Array:
    """Bring what ``predict`` or ``predict_proba`` returned to the target's columns."""
    if not target.classes:
        return np.asarray(values, dtype=float).reshape(-1, *target.y.shape[1:])
    parts = values if isinstance(values, list) else [np.asarray(values)]
    if any(np.ndim(p) != 2 for p in parts):
        raise ValueError(
            f"{type(model).__name__}.predict_proba must return one row of probabilities "
            "for each row of X."
        )
    if len(parts) < target.n_outputs:  # several yes-or-no labels, with one column each
        p = parts[0].astype(float)
        return np.stack([1 - p, p], axis=2).reshape(len(p), -1)
    columns = []
    for position, (p, classes) in enumerate(zip(parts, target.classes, strict=True)):
        if p.shape[1] < len(classes):  # the model's rows lacked a class
            seen = (
                model.classes_[position] if isinstance(values, list) else model.classes_
            )
            p = p @ indicators(np.asarray(seen)[:, None], (classes,))
        columns.append(p)
    return normalised(np.hstack(columns).astype(float), target)
