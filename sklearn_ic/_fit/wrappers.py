"""The estimators inside a wrapper, whose loss, offset and target transform it has."""

from collections.abc import Callable
from typing import Any

from sklearn.base import is_classifier

from .registry import inherited_entry, is_from_sklearn


def is_active(step: Any) -> bool:
    """False for None, "passthrough" and "drop"."""
    return step is not None and not isinstance(step, str)


def held_in(*names: str) -> Callable[[Any], list[Any]]:
    """For ``Entry.inner``: the estimators in the first of these attributes that is set."""

    def inner(wrapper: Any) -> list[Any]:
        held = next(filter(is_active, (getattr(wrapper, n, None) for n in names)), None)
        parts = held if isinstance(held, list | tuple) else [held]
        return [part[1] if isinstance(part, tuple) else part for part in parts]

    return inner


_CONVENTIONAL = held_in(
    "best_estimator_",
    "regressor_",
    "regressor",
    "estimator_",
    "estimator",
    "base_estimator",
)


def _by_convention(wrapper: Any) -> list[Any]:
    """An unknown class wraps a model if it takes just one, under scikit-learn's names."""
    held = _CONVENTIONAL(wrapper)
    if not (held and hasattr(held[0], "fit") and hasattr(wrapper, "get_params")):
        return []
    given = [
        p for p in wrapper.get_params(deep=False).values() if hasattr(p, "predict")
    ]
    is_alike = len(given) == 1 and is_classifier(given[0]) == is_classifier(wrapper)
    return held if is_alike else []


def inner_models(model: Any) -> list[Any]:
    """The estimators one level down; the fitted ones if the wrapper is fitted."""
    inner = inherited_entry(model).inner
    if inner is None and is_from_sklearn(model):
        return []
    return [part for part in (inner or _by_convention)(model) if hasattr(part, "fit")]


def innermost(model: Any) -> list[Any]:
    """The estimators that wrap no other; the model itself if it is one."""
    return [leaf for part in inner_models(model) for leaf in innermost(part)] or [model]
