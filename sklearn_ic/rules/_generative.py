"""Naive Bayes and discriminant analysis, scored by the likelihood of y given X."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from .._maths import Array
from .._maths.description import Description
from .._maths.gaussians import n_full_gaussian
from .._maths.hat import linear_hat
from .._maths.softmax import probabilities
from ._data import Data
from ._explain import Explained, counted
from ._registry import rule_for

_HOW = "the coefficients of the log odds; perturbation when regularised"


def _log_odds(
    model: Any, data: Data, per_class: float, is_regularised: bool
) -> Explained | Description:
    if is_regularised:
        return Description()
    described = Description(
        df=(len(model.classes_) - 1) * per_class, capacity=per_class
    )
    return counted(described, model, data)


def _shrinks(model: Any) -> bool:
    return any(
        getattr(model, name, None)
        for name in ("shrinkage", "covariance_estimator", "reg_param")
    )


@rule_for("LinearDiscriminantAnalysis", how=_HOW, exactness="exact or estimated")
def _linear(model: Any, data: Data) -> Explained | Description:
    return _log_odds(
        model, data, linear_hat(data.design(True), 0.0).df, _shrinks(model)
    )


@rule_for("QuadraticDiscriminantAnalysis", how=_HOW, exactness="exact or estimated")
def _quadratic(model: Any, data: Data) -> Explained | Description:
    return _log_odds(
        model, data, n_full_gaussian(model.n_features_in_) + 1, _shrinks(model)
    )


@rule_for("GaussianNB", how=_HOW, exactness="exact or estimated")
def _gaussian(model: Any, data: Data) -> Explained | Description:
    is_smoothed = model.epsilon_ > 0.01 * model.var_.min()
    return _log_odds(model, data, 2 * model.n_features_in_ + 1, is_smoothed)


@rule_for(
    "MultinomialNB",
    how="the log-likelihood lost by leaving each row out",
    exactness="estimated",
)
def _multinomial(model: Any, data: Data) -> Description:
    target = data.target(model)

    def holdout() -> Array:
        X, own = sparse.coo_array(data.matrix), target.y.argmax(axis=1)
        weight = np.minimum(target.precision, data.weights)
        counts = model.feature_count_ + np.maximum(model.alpha, 1e-10)
        cells, totals = counts[own[X.row], X.col], counts.sum(axis=1)[own]
        lengths = np.bincount(X.row, X.data, data.n_rows)

        def log_left(part: Array, whole: Array) -> Array:
            return np.log(np.maximum(1 - part / whole, 1e-15))

        change = np.bincount(
            X.row, X.data * log_left(weight[X.row] * X.data, cells), data.n_rows
        )
        change -= lengths * log_left(weight * lengths, totals)
        if model.fit_prior and model.class_prior is None:
            change += log_left(weight, model.class_count_[own] + 1e-300)
        return probabilities(
            model.predict_joint_log_proba(data.X) + change[:, None] * target.y
        )

    return Description(holdout=holdout)
