"""LightGBM: its objectives under all their names, and its offset, ``init_score``."""

from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import is_classifier

from .._fit.losses import NoFamily
from .._fit.registry import declare
from .._fit.responding import FitParams
from .._linalg import Array
from ..families import (
    AsymmetricLaplace,
    Bernoulli,
    Family,
    Gaussian,
    Huber,
    Tweedie,
    get_family,
)

_CLASSES = ("lightgbm.LGBMRegressor", "lightgbm.LGBMClassifier", "lightgbm.LGBMModel")
_ALIASES = ("objective_type", "app", "application", "loss")
_ABSOLUTE = ("regression_l1", "l1", "mean_absolute_error", "mae")
_RELATIVE = ("mape", "mean_absolute_percentage_error")
_LOG_LINK = ("poisson", "gamma", "tweedie")
_SCALED_LOGIT = ("binary", "multiclassova", "multiclass_ova", "ova", "ovr")
_LOGIT = ("cross_entropy", "xentropy")
_SOFTPLUS = ("cross_entropy_lambda", "xentlambda")
_SOFTMAX = ("multiclass", "softmax")
_RANKING = ("lambdarank", "rank_xendcg", "xendcg", "xe_ndcg", "xe_ndcg_mart")
_FAMILIES: dict[str, Family] = {
    "poisson": Tweedie(1),
    "gamma": Tweedie(2),
    **dict.fromkeys(("huber", "fair"), Huber()),
    **dict.fromkeys((*_ABSOLUTE, *_RELATIVE), AsymmetricLaplace()),
    **dict.fromkeys(("binary", *_LOGIT), Bernoulli()),
}


def _objective(model: Any) -> str:
    """The objective's name in lower case, or "custom" for a function."""
    given = (getattr(model, name, None) for name in (*_ALIASES, "objective"))
    objective = getattr(model, "objective_", None) or next(filter(None, given), "")
    return "custom" if callable(objective) else objective.lower()


def _family(model: Any) -> Family:
    objective = _objective(model)
    if objective == "tweedie":
        return get_family(float(getattr(model, "tweedie_variance_power", 1.5)))
    if objective == "quantile":
        return AsymmetricLaplace(float(getattr(model, "alpha", 0.9)))
    if objective in _RANKING:
        return NoFamily(f"The objective {objective!r} predicts ranks, not y.")
    return _FAMILIES.get(objective, Gaussian())


def _from_scores(model: Any, scores: Array) -> Array:
    """The inverse link. A custom classifier's scores are read as log odds."""
    objective = _objective(model)
    if objective in _LOG_LINK:
        return np.exp(scores)
    if objective in _SOFTPLUS:
        return np.logaddexp(0, scores)
    if objective in _SCALED_LOGIT:
        return expit(float(getattr(model, "sigmoid", 1.0)) * scores)
    if objective in (*_LOGIT, *_SOFTMAX) or _gives_raw_scores(model):
        return expit(scores) if scores.ndim == 1 else softmax(scores, axis=1)
    return scores


def _gives_raw_scores(model: Any) -> bool:
    return is_classifier(model) and _objective(model) == "custom"


def _respond(model: Any, method: str, X: Any, params: FitParams) -> Any:
    """``predict`` knows nothing of `init_score`, which is added to the raw scores."""
    offset = params.get("init_score")
    if offset is None and not _gives_raw_scores(model):
        return getattr(model, method)(X)
    scores = model.predict(X, raw_score=True)
    if offset is not None:
        scores = scores + np.reshape(np.asarray(offset, float), scores.shape, order="F")
    if method == "decision_function":
        return scores
    values = _from_scores(model, scores)
    if not is_classifier(model):
        return values
    p = np.column_stack([1 - values, values]) if values.ndim == 1 else values
    return model.classes_[p.argmax(axis=1)] if method == "predict" else p


declare(
    *_CLASSES,
    family=_family,
    offsets=("init_score",),
    starts_from="init_model",
    respond=_respond,
    gives_raw_scores=_gives_raw_scores,
    fits_probabilities=lambda model: not _gives_raw_scores(model),
    is_seeded=True,
)
