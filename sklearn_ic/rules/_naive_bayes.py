"""Naive Bayes, scored by the likelihood of y given X."""

from typing import Any

import numpy as np
from scipy import sparse

from .._fit.data import Data
from .._fit.description import Description
from .._fit.registry import always, rule_for
from .._likelihood.calibration import softmax
from .._linalg import Array
from .._linalg.rowwise import row_sums
from ._discriminant_analysis import GENERATIVE, log_odds

_FROM_COUNTS = {
    "df_source": "the held-out gap",
    "holdout_source": "exact",
    "fits_probabilities": always(True),
}


@rule_for("GaussianNB", **GENERATIVE)
def _gaussian(model: Any, data: Data) -> Description:
    if model.epsilon_ > 0.01 * model.var_.min():
        return Description()
    return log_odds(model, 2 * model.n_features_in_ + 1)


def _log_left(part: Array, whole: Array) -> Array:
    left = 1 - part / whole
    return np.log(np.maximum(left, 1e-15, out=left), out=left)


def _one_observation(model: Any, data: Data) -> tuple[Array, Array]:
    """Each row's class number, and the weight that leaving it out takes away."""
    target = data.target(model)
    return target.y.argmax(axis=1), np.minimum(target.precision, data.weights)


def _leaving_out(model: Any, data: Data, change: Array) -> Description:
    """Describe a model whose own class's log-likelihood falls by `change` without a row."""
    target, (label, weight) = data.target(model), _one_observation(model, data)
    if model.fit_prior and model.class_prior is None:
        change = change + _log_left(weight, model.class_count_[label] + 1e-300)
    joint = model.predict_joint_log_proba(data.X)
    return Description(
        prediction=softmax(joint, target),
        holdout=lambda: softmax(joint + change[:, None] * target.y, target),
    )


@rule_for("MultinomialNB", **_FROM_COUNTS)
def _multinomial(model: Any, data: Data) -> Description:
    X, (label, weight) = data.matrix, _one_observation(model, data)
    counts = model.feature_count_ + np.maximum(model.alpha, 1e-10)
    if sparse.issparse(X):
        X = data.once("coordinates", X.tocoo)
        cells = X.data * _log_left(weight[X.row] * X.data, counts[label[X.row], X.col])
        of_cells, lengths = (
            np.bincount(X.row, v, data.n_rows) for v in (cells, X.data)
        )
    else:
        logs = _log_left(weight[:, None] * X, counts[label])
        of_cells, lengths = np.einsum("ij,ij->i", X, logs), row_sums(X)[:, 0]
    of_totals = lengths * _log_left(weight * lengths, counts.sum(axis=1)[label])
    return _leaving_out(model, data, of_cells - of_totals)


@rule_for("CategoricalNB", **_FROM_COUNTS)
def _categorical(model: Any, data: Data) -> Description:
    (label, weight), change = _one_observation(model, data), np.zeros(data.n_rows)
    for column, table in zip(data.dense.T, model.category_count_, strict=True):
        counts = table + max(model.alpha, 1e-10)
        change += _log_left(weight, counts[label, column.astype(int)])
        change -= _log_left(weight, counts.sum(axis=1)[label])
    return _leaving_out(model, data, change)
