"""One shape of prediction for every kind of predictor: that of ``target.y``."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._likelihood.calibration import linked, normalised, score_columns
from .._likelihood.target import Target
from .._linalg import Array
from .data import Data, indicators
from .responding import FitParams, respond


def has_probabilities(classifier: Any) -> bool:
    return hasattr(classifier, "predict_proba")


def output(model: Any, X: Any, target: Target, params: FitParams) -> Array:
    """Means or class probabilities; class scores if the model has no probabilities."""
    return output_from(lambda name: respond(model, name, X, params), model, target)


def output_from(answer: Callable[[str], Any], model: Any, target: Target) -> Array:
    """`output`, given a function from the name of a method to its result."""
    if not target.classes:
        return shaped(answer("predict"), target, model)
    if has_probabilities(model):
        return shaped(answer("predict_proba"), target, model)
    if hasattr(model, "decision_function"):
        return _class_scores(
            np.asarray(answer("decision_function"), float), target, model
        )
    labels = np.asarray(answer("predict"))
    try:
        return indicators(labels.reshape(len(labels), -1), target.classes)
    except ValueError:
        raise ValueError(
            f"{type(model).__name__} predicts labels that are not among its classes."
        ) from None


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


def training_predictions(model: Any, data: Data, target: Target) -> Array:
    """Means or class probabilities, on the rows of `target`."""
    values = output(model, data.X, target, data.params)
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
    if any(p.size and (p.min() < -1e-6 or p.max() > 1 + 1e-6) for p in parts):
        raise ValueError(
            f"{type(model).__name__}.predict_proba returns values outside 0 to 1, which "
            "are not probabilities. Choose an objective that gives them, or a metric."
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
    return normalised(np.hstack(columns).astype(float).clip(0), target)
