"""Discriminant analysis, scored by the likelihood of y given X."""

from typing import Any

from .._fit.data import Data
from .._fit.description import Description
from .._fit.registry import always, rule_for
from .._likelihood.gaussians import n_full_gaussian
from .._linalg.hat import linear_hat

GENERATIVE = {
    "df_source": "the coefficients of the log odds; when regularised, the held-out gap",
    "fits_probabilities": always(True),
}


def log_odds(model: Any, per_class: float) -> Description:
    return Description(df=(len(model.classes_) - 1) * per_class, capacity=per_class)


def _shrinks(model: Any) -> bool:
    names = ("shrinkage", "covariance_estimator", "reg_param")
    return any(getattr(model, name, None) for name in names)


@rule_for("LinearDiscriminantAnalysis", **GENERATIVE)
def _linear(model: Any, data: Data) -> Description:
    if _shrinks(model):
        return Description()
    return log_odds(model, linear_hat(data.design(True), 0.0).df)


@rule_for("QuadraticDiscriminantAnalysis", **GENERATIVE)
def _quadratic(model: Any, data: Data) -> Description:
    if _shrinks(model):
        return Description()
    return log_odds(model, n_full_gaussian(model.n_features_in_) + 1)
