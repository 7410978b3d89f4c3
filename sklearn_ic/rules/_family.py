"""The likelihood family that an estimator's own loss implies."""

from __future__ import annotations

from typing import Any

from sklearn.base import is_classifier

from .._maths.families import (
    AsymmetricLaplace,
    Categorical,
    Family,
    Gaussian,
    Huber,
    get_family,
)
from ._registry import sklearn_name


def default_family(estimator: Any) -> Family:
    name = sklearn_name(estimator)
    if name in ("PoissonRegressor", "GammaRegressor"):
        return get_family(name.removesuffix("Regressor"))
    if name == "TweedieRegressor":
        return get_family(estimator.power)
    if name == "HuberRegressor":
        return Huber(estimator.epsilon)
    if name == "QuantileRegressor":
        return AsymmetricLaplace(estimator.quantile)
    if name == "MultiOutputRegressor":
        return default_family(estimator.estimator)
    if name == "Pipeline":
        return default_family(estimator[-1])
    if is_classifier(estimator):
        return Categorical()
    # The words by which scikit-learn, LightGBM and XGBoost name their losses.
    loss = str(getattr(estimator, "loss", None) or getattr(estimator, "objective", ""))
    loss = loss.rpartition(":")[2]
    if loss in ("poisson", "gamma"):
        return get_family(loss)
    if loss == "tweedie":
        return get_family(_first_set(estimator, "tweedie_variance_power") or 1.5)
    if loss in ("quantile", "quantileerror"):
        return AsymmetricLaplace(
            _first_set(estimator, "quantile", "quantile_alpha", "alpha") or 0.9
        )
    return Gaussian()


def _first_set(estimator: Any, *names: str) -> Any:
    params = estimator.get_params(deep=False)
    return next((params[name] for name in names if params.get(name) is not None), None)


def needs_positive_target(estimator: Any) -> bool:
    """Whether any part of the estimator could refuse a target below zero."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    return any(
        sklearn_name(part) == "TransformedTargetRegressor"
        or getattr(part, "criterion", None) == "poisson"
        or default_family(part).positive
        for part in parts
        if hasattr(part, "predict") and not isinstance(part, type)
    )
