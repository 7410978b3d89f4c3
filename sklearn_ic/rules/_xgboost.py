"""XGBoost: its objectives, and its offset, ``base_margin``."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import is_classifier
from sklearn.preprocessing import FunctionTransformer

from .._fit.losses import NoFamily
from .._fit.registry import declare
from .._fit.responding import FitParams, offsets_among
from ..families import (
    AsymmetricLaplace,
    Bernoulli,
    Family,
    Gaussian,
    Huber,
    Tweedie,
    get_family,
)

_FAMILIES: dict[str, Family] = {
    "count:poisson": Tweedie(1),
    "reg:gamma": Tweedie(2),
    "reg:pseudohubererror": Huber(),
    "reg:absoluteerror": AsymmetricLaplace(),
    "reg:logistic": Bernoulli(),
    "binary:logistic": Bernoulli(),
}


def _family(model: Any) -> Family:
    objective, params = str(model.objective), getattr(model, "kwargs", {})
    if objective == "reg:tweedie":
        return get_family(float(params.get("tweedie_variance_power", 1.5)))
    if objective == "reg:quantileerror":
        quantiles = np.ravel(params.get("quantile_alpha", ()))
        if len(quantiles) == 1:
            return AsymmetricLaplace(float(quantiles[0]))
        return NoFamily("A likelihood is of one quantile_alpha at a time.")
    if objective.startswith(("rank:", "survival:", "binary:logitraw")):
        return NoFamily(f"The objective {objective!r} predicts scores, not y.")
    return _FAMILIES.get(objective, Gaussian())


def _target_transformers(model: Any) -> list[Any]:
    """The squared log error is least squares on ``ln(1 + y)``."""
    is_logged = model.objective == "reg:squaredlogerror"
    return [FunctionTransformer(np.log1p, np.expm1)] * is_logged


def _gives_raw_scores(model: Any) -> bool:
    return is_classifier(model) and model.objective == "binary:logitraw"


def _respond(model: Any, method: str, X: Any, params: FitParams) -> Any:
    values = getattr(model, method)(X, **offsets_among(params, model, method))
    if method == "predict_proba" and _gives_raw_scores(model):
        return expit(np.outer(values[:, 1], [-1, 1]))  # that column holds the log odds
    return values


declare(
    "xgboost.XGBModel",
    "xgboost.XGBRegressor",
    "xgboost.XGBClassifier",
    family=_family,
    target_transformers=_target_transformers,
    starts_from="xgb_model",
    respond=_respond,
    gives_raw_scores=_gives_raw_scores,
    fits_probabilities=lambda model: model.objective != "binary:hinge",
    is_seeded=True,
)
