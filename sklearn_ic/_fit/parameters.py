"""Read and set an estimator's parameters quickly."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

from sklearn.base import BaseEstimator

_NAMES: WeakKeyDictionary[type, list[str]] = WeakKeyDictionary()


def deep_params(estimator: Any) -> dict[str, Any]:
    """``get_params(deep=True)``, with the names remembered for each class.

    ``BaseEstimator.get_params`` inspects the constructor at every call, and the several
    calls around a small fit would take as long as the fit.
    """
    kind = type(estimator)
    if getattr(kind, "get_params", None) is not BaseEstimator.get_params:
        return estimator.get_params()
    if kind not in _NAMES:
        _NAMES[kind] = list(estimator.get_params(deep=False))
    params: dict[str, Any] = {}
    for name in _NAMES[kind]:
        value = getattr(estimator, name)
        if hasattr(value, "get_params") and not isinstance(value, type):
            params |= {f"{name}__{k}": v for k, v in deep_params(value).items()}
        params[name] = value
    return params


def assign(estimator: Any, params: Mapping[str, Any]) -> Any:
    """``set_params``, which also returns the estimator."""
    kind = type(estimator)
    is_plain = getattr(kind, "set_params", None) is BaseEstimator.set_params
    if is_plain and params.keys() <= set(_NAMES.get(kind, ())):
        for name, value in params.items():
            setattr(estimator, name, value)
        return estimator
    return estimator.set_params(**params) if params else estimator
