"""Generalised degrees of freedom, for ``df="perturbation"``.

Ye (1998), JASA 93, 120-131: the summed sensitivity of each fitted value to its own
observation, estimated by refitting on perturbed targets.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .._likelihood.target import Target, along_rows
from .._linalg import Array
from .data import Data, indicators
from .fitting import fit, with_weights_as_params
from .predictions import training_predictions

N_DRAWS = 100


def perturbed_df(model: Any, data: Data) -> float:
    """``sum_i cov(f_i, y_i)`` over the draws, for a fitted model.

    For a numeric y, normal noise of half the residual standard deviation is added,
    and f is the prediction over the variance of that noise. Labels are redrawn from
    the model's probabilities, and f is the log probability.
    """
    target, rng = data.target(model), np.random.default_rng(data.settings.seed)
    fitted = training_predictions(model, data, target)
    draw = _labels if target.classes else _values
    data = with_weights_as_params(model, data)
    sums = np.zeros((4, *target.y.shape))
    for _ in range(N_DRAWS):
        y = draw(target, fitted, rng)
        drawn = data.changed(y=y.reshape(np.shape(data.y)))
        refitted = fit(clone(model), drawn)
        if target.classes:
            y = indicators(y, target.classes)
        f = training_predictions(refitted, data, replace(target, y=y))
        f = np.log(np.maximum(f, 1e-4)) if target.classes else f - fitted
        change = y - target.y
        sums += change, f, change * f, change**2
    change, f, product, square = sums / N_DRAWS
    covariance = product - change * f
    if target.classes:
        df = np.sum(covariance[target.counts > 0]) * N_DRAWS / (N_DRAWS - 1)
    else:
        df = np.sum((covariance / (square - change**2))[target.counts > 0])
    return max(float(df), 0.0)


def _values(target: Target, fitted: Array, rng: np.random.Generator) -> Array:
    y = target.y
    variance = target.weights @ (y - fitted) ** 2 / target.n_obs
    # A model that interpolates has no residuals from which to take the size.
    variance = np.maximum(variance, 1e-4 * target.spread) / along_rows(
        target.precision, y
    )
    drawn = y + np.sqrt(variance) / 2 * rng.normal(size=y.shape)
    # Models of counts and amounts refuse a target that turns negative.
    return np.maximum(drawn, y / 2) if y.min() >= 0 else drawn


def _labels(target: Target, p: Array, rng: np.random.Generator) -> Array:
    columns = []
    for block, classes in zip(target.blocks, target.classes, strict=True):
        below = p[:, block].cumsum(axis=1)[:, :-1] < rng.random((len(p), 1))
        codes = below.sum(axis=1)
        # Each class keeps its surest row, so that no refit lacks a class.
        codes[(p + target.y)[:, block].argmax(axis=0)] = np.arange(len(classes))
        columns.append(classes[codes])
    return np.column_stack(columns)
